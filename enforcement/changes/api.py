from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import has_role, signed_in_user
from capacity.accounts.models import Role
from capacity.fleet.models import Workload
from capacity.project.api import IdFilter, KnownFieldsOnly
from capacity.protocol import MAX_REASON_LENGTH
from enforcement.changes import checks, workflow
from enforcement.changes.models import Change, Route, State, Step


class StepSerializer(serializers.ModelSerializer[Step]):
    node = serializers.CharField(source="node.name")

    class Meta:
        model = Step
        exclude = ["change", "order_id", "instance_key"]


class ChangeSerializer(serializers.ModelSerializer[Change]):
    workload_name = serializers.CharField(source="workload.name")
    requester = serializers.CharField()
    author = serializers.CharField(allow_null=True, help_text="Who wrote the numbers. `null` is Trimtab.")
    decider = serializers.CharField(allow_null=True)
    memory_before_bytes = serializers.IntegerField(allow_null=True)
    memory_limits_before = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    steps = StepSerializer(many=True)

    class Meta:
        model = Change
        fields = serializers.ALL_FIELDS


class ConcernSerializer(serializers.Serializer[checks.Concern]):
    message = serializers.CharField()
    blocks = serializers.BooleanField(help_text="While this holds, the rollout refuses the change.")
    bars_approval = serializers.BooleanField(help_text="It cannot be approved either.")
    overridable = serializers.BooleanField(help_text="A written `override` lifts the block.")


class ChangeDetailSerializer(ChangeSerializer):
    concerns = ConcernSerializer(many=True, source="current_concerns")

    def to_representation(self, change: Change) -> dict[str, Any]:
        pending = change.state == State.PENDING
        vars(change)["current_concerns"] = checks.concerns_of(change) if pending else []
        return super().to_representation(change)


class NewChangeSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    workload = serializers.PrimaryKeyRelatedField[Workload](
        queryset=Workload.objects.all(), pk_field=serializers.IntegerField()
    )
    route = serializers.ChoiceField(Route.choices, error_messages={"invalid_choice": "Only `live` is supported."})
    memory_max_bytes = serializers.IntegerField()
    note = serializers.CharField(default="", allow_blank=True, max_length=MAX_REASON_LENGTH)
    override = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=MAX_REASON_LENGTH,
        help_text="Why a limit below the peak on record is wanted anyway.",
    )


class RejectionSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)


class ChangeFilter(django_filters.FilterSet):  # type: ignore[misc]
    workload = IdFilter()
    state = django_filters.MultipleChoiceFilter(choices=State.choices, distinct=False)


class ChangeViewSet(viewsets.ReadOnlyModelViewSet[Change]):
    queryset = Change.objects.select_related("workload", "requester", "author", "decider").prefetch_related(
        "steps__node"
    )
    filterset_class = ChangeFilter
    roles = {"create": Role.REQUESTER, "approve": Role.APPROVER, "reject": Role.REQUESTER}

    def get_serializer_class(self) -> type[ChangeSerializer]:
        return ChangeSerializer if self.action == "list" else ChangeDetailSerializer

    @extend_schema(request=NewChangeSerializer, responses={201: ChangeDetailSerializer})
    def create(self, request: Request) -> Response:
        """Ask for a new memory limit. Nothing is written until it is approved."""
        wanted = NewChangeSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        fields = {name: value for name, value in wanted.validated_data.items() if name != "route"}
        change = workflow.request_change(signed_in_user(request), **fields)
        return Response(self.get_serializer(change).data, status=201)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        """Nobody approves numbers that they wrote, except in single-operator mode."""
        change = self.get_object()
        workflow.approve(signed_in_user(request), change)
        return Response(self.get_serializer(change).data)

    @extend_schema(request=RejectionSerializer)
    @action(["POST"], detail=True)
    def reject(self, request: Request, pk: str) -> Response:
        """An approver rejects any pending change, and a requester withdraws their own."""
        change, rejection = self.get_object(), RejectionSerializer(data=request.data)
        rejection.is_valid(raise_exception=True)
        reason, as_approver = rejection.validated_data["reason"], has_role(request, Role.APPROVER)
        workflow.reject(signed_in_user(request), change, reason, as_approver=as_approver)
        return Response(self.get_serializer(change).data)


router = routers.SimpleRouter()
router.register("changes", ChangeViewSet)
urlpatterns = router.urls
