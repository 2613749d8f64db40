import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import signed_in_user
from capacity.accounts.models import Role
from capacity.alerts import raising
from capacity.alerts.models import Alert, Kind
from capacity.project.api import IdFilter


class AlertSerializer(serializers.ModelSerializer[Alert]):
    dismissed_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Alert
        fields = ["id", "kind", "subject", "message", "workload", "path", "raised_at", "closed_at", "dismissed_by"]


class AlertFilter(django_filters.FilterSet):  # type: ignore[misc]
    open = django_filters.BooleanFilter("closed_at", "isnull")
    kind = django_filters.ChoiceFilter(choices=Kind.choices)
    workload = IdFilter()


class AlertViewSet(viewsets.ReadOnlyModelViewSet[Alert]):
    """Newest first. One is open until its cause has gone or an approver has dismissed it."""

    queryset = Alert.objects.select_related("dismissed_by")
    serializer_class = AlertSerializer
    filterset_class = AlertFilter
    writer = Role.APPROVER

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def dismiss(self, request: Request, pk: str) -> Response:
        raising.dismiss(signed_in_user(request), self.get_object())
        return self.retrieve(request)


router = routers.SimpleRouter()
router.register("alerts", AlertViewSet)
urlpatterns = router.urls
