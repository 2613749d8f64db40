from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import signed_in_user
from capacity.fleet import rules
from capacity.fleet.coverage import Coverage, Fleet
from capacity.fleet.models import Environment, EnvironmentRule
from capacity.project.api import KnownFieldsOnly
from capacity.protocol import MAX_NAME_LENGTH


class NewEnvironmentSerializer(KnownFieldsOnly):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)


class CreatesEnvironments:
    @extend_schema(request=NewEnvironmentSerializer, responses={201: NewEnvironmentSerializer})
    def create(self, request: Request) -> Response:
        (wish := NewEnvironmentSerializer(data=request.data)).is_valid(raise_exception=True)
        environment = rules.create_environment(signed_in_user(request), wish.validated_data["name"])
        return Response(NewEnvironmentSerializer(environment).data, 201)


class CoverageSerializer(serializers.Serializer[Coverage]):
    places = serializers.ListField(child=serializers.CharField())
    passes_over = serializers.ListField(
        child=serializers.CharField(), help_text="These match, but their own label or an earlier rule places them."
    )


class RuleSerializer(KnownFieldsOnly, serializers.ModelSerializer[EnvironmentRule]):
    environment = serializers.SlugRelatedField("name", queryset=Environment.objects.all())
    position = serializers.IntegerField(min_value=1, required=False, help_text="The first is 1. Default: last.")
    nodes = serializers.SerializerMethodField()

    class Meta:
        model = EnvironmentRule
        fields = ["id", "position", "environment", *rules.CONDITIONS, "nodes"]

    @cached_property
    def _fleet(self) -> Fleet:
        return Fleet()

    @extend_schema_field(CoverageSerializer)
    def get_nodes(self, rule: EnvironmentRule) -> dict[str, Any]:
        return CoverageSerializer(self._fleet.coverage(rule)).data


class RuleViewSet(viewsets.ModelViewSet[EnvironmentRule]):
    """The first rule whose conditions all hold places a node, unless it has the label `environment`."""

    queryset = EnvironmentRule.objects.select_related("environment")
    serializer_class = RuleSerializer
    http_method_names = ["get", "head", "post", "patch", "delete"]

    def perform_create(self, serializer: serializers.BaseSerializer[EnvironmentRule]) -> None:
        serializer.instance = rules.save_rule(signed_in_user(self.request), None, serializer.validated_data)

    def perform_update(self, serializer: serializers.BaseSerializer[EnvironmentRule]) -> None:
        user = signed_in_user(self.request)
        serializer.instance = rules.save_rule(user, self.get_object().pk, serializer.validated_data)

    def perform_destroy(self, instance: EnvironmentRule) -> None:
        rules.delete_rule(signed_in_user(self.request), instance.pk)

    @extend_schema(responses=CoverageSerializer)
    @action(["POST"], detail=False)
    def preview(self, request: Request) -> Response:
        """The nodes that a new rule would match. Nothing is saved."""
        (wish := self.get_serializer(data=request.data)).is_valid(raise_exception=True)
        rules.check_rule(rule := EnvironmentRule(**wish.validated_data))
        return Response(CoverageSerializer(Fleet().coverage(rule)).data)


router = routers.SimpleRouter()
router.register("environment-rules", RuleViewSet)
urlpatterns = router.urls
