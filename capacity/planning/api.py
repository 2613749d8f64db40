from typing import Any, TypeVar

import django_filters
import msgspec
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, routers, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import has_role, signed_in_user
from capacity.accounts.models import Role, User
from capacity.errors import UserError
from capacity.fleet.models import Environment
from capacity.packing.scenario import Scenario
from capacity.planning import plans
from capacity.planning.models import Plan
from capacity.project.api import KnownFieldsOnly
from capacity.protocol import MAX_NAME_LENGTH

Struct = TypeVar("Struct")


def converted(data: object, kind: type[Struct]) -> Struct:
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise UserError(f"That is no {kind.__name__}: {error}") from None


def environment_field() -> "serializers.SlugRelatedField[Environment]":
    help_text = "Its name. `null` is all."
    options: dict[str, Any] = {"queryset": Environment.objects.all(), "allow_null": True, "default": None}
    return serializers.SlugRelatedField("name", help_text=help_text, **options)


class PlanSerializer(serializers.ModelSerializer[Plan]):
    environment = environment_field()
    author = serializers.CharField(allow_null=True)
    scenario = serializers.JSONField(source="supposed")

    class Meta:
        model = Plan
        exclude = ["supposed", "attempts", "leased_until", "blob"]


class PlanDetailSerializer(PlanSerializer):
    result = serializers.SerializerMethodField(help_text="`null` until it is done. docs/planning.md lists its parts.")

    @extend_schema_field(OpenApiTypes.OBJECT)
    def get_result(self, plan: Plan) -> object:
        return msgspec.to_builtins(plan.result)


class NewPlanSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    name = serializers.CharField(default="", allow_blank=True, max_length=MAX_NAME_LENGTH)
    environment = environment_field()
    scenario = serializers.JSONField(default=dict, help_text="What it supposes. docs/planning.md lists the fields.")


class PlanFilter(django_filters.FilterSet):  # type: ignore[misc]
    environment = django_filters.CharFilter("environment__name")
    search = django_filters.CharFilter("name", "icontains")


class PlanViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Plan]):
    queryset = Plan.objects.select_related("environment", "author").defer("blob")
    filterset_class = PlanFilter
    writer = Role.REQUESTER

    def get_serializer_class(self) -> type[PlanSerializer]:
        return PlanSerializer if self.action == "list" else PlanDetailSerializer

    @extend_schema(request=NewPlanSerializer, responses={201: PlanDetailSerializer})
    def create(self, request: Request) -> Response:
        """A worker works it out. Poll it until its `state` is `done` or `failed`."""
        return Response(PlanDetailSerializer(plan_from(request.data, signed_in_user(request))).data, status=201)

    def perform_destroy(self, plan: Plan) -> None:
        plans.delete_plan(signed_in_user(self.request), plan, as_admin=has_role(self.request, Role.ADMIN))


def plan_from(data: object, user: User | None) -> Plan:
    wanted = NewPlanSerializer(data=data)
    wanted.is_valid(raise_exception=True)
    fields = wanted.validated_data
    return plans.create_plan(user, fields["environment"], converted(fields["scenario"], Scenario), fields["name"])


router = routers.SimpleRouter()
router.register("plans", PlanViewSet)
urlpatterns = router.urls
