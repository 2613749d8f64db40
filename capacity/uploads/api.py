from drf_spectacular.utils import extend_schema
from rest_framework import parsers, routers, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import signed_in_user
from capacity.accounts.models import Role
from capacity.project.api import KnownFieldsOnly
from capacity.protocol import MAX_NAME_LENGTH
from capacity.uploads.forms import UploadForm
from capacity.uploads.models import Upload
from capacity.uploads.storage import MAX_COLUMNS_LENGTH, store
from capacity.usage.columns import KNOWN

_HELP = {name: field.help_text for name, field in UploadForm.base_fields.items()}


class ImportSerializer(serializers.ModelSerializer[Upload]):
    uploader = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Upload
        exclude = ["leased_until"]


class NewImportSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    file = serializers.FileField(max_length=MAX_NAME_LENGTH, help_text=_HELP["file"])
    ending_now = serializers.BooleanField(default=False, help_text=_HELP["ending_now"])
    columns = serializers.ListField(
        child=serializers.CharField(max_length=MAX_COLUMNS_LENGTH, allow_blank=True),
        default=list,
        max_length=len(KNOWN),
        help_text="Only for another tool's file. Each is COLUMN=HEADER or COLUMN=HEADER:UNIT.",
    )
    mhz_per_core = serializers.FloatField(default=None, allow_null=True, help_text=_HELP["mhz_per_core"])


class ImportViewSet(viewsets.ReadOnlyModelViewSet[Upload]):
    queryset = Upload.objects.select_related("uploader")
    serializer_class = ImportSerializer
    parser_classes = [parsers.MultiPartParser]
    roles = {"list": Role.ADMIN, "retrieve": Role.ADMIN}  # an error quotes the file

    @extend_schema(request=NewImportSerializer, responses={202: ImportSerializer})
    def create(self, request: Request) -> Response:
        """Store a usage file for a worker to import. Fetch it again until its `state` is `done` or `failed`."""
        wanted = NewImportSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        fields = wanted.validated_data | {"columns": "\n".join(wanted.validated_data["columns"])}
        return Response(self.get_serializer(store(signed_in_user(request), **fields)).data, status=202)


router = routers.SimpleRouter()
router.register("imports", ImportViewSet)
urlpatterns = router.urls
