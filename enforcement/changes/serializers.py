from typing import Any

from rest_framework import serializers

from capacity.fleet.models import Workload
from capacity.project.api import KnownFieldsOnly
from capacity.protocol import MAX_REASON_LENGTH
from enforcement.changes import checks
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change, Route, State, Step
from enforcement.changes.numbers import NAMES


def _text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=MAX_REASON_LENGTH, help_text=help_text)


class StepSerializer(serializers.ModelSerializer[Step]):
    node = serializers.CharField(source="node.name")
    memory_before_bytes = serializers.IntegerField(allow_null=True)
    memory_read_back_bytes = serializers.IntegerField(allow_null=True)

    class Meta:
        model = Step
        exclude = ["change", "order_id", "instance_key"]


class ChangeSerializer(serializers.ModelSerializer[Change]):
    workload_name = serializers.CharField(source="workload.name")
    requester = serializers.CharField(allow_null=True, help_text="`null` is Trimtab.")
    author = serializers.CharField(allow_null=True, help_text="Who wrote the numbers. `null` is Trimtab.")
    decider = serializers.CharField(allow_null=True)
    approvers = serializers.SlugRelatedField[Any]("approver__username", source="approvals", many=True, read_only=True)
    memory_before_bytes = serializers.IntegerField(allow_null=True)
    memory_limits_before = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    steps = StepSerializer(many=True)

    class Meta:
        model = Change
        exclude = ["key", "ledger", "leased_until", "watch_due_at", "earlier_authors"]


class ConcernSerializer(serializers.Serializer[Concern]):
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


class NumbersSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    startup_aware = serializers.BooleanField(default=False, help_text="Adds a boost for the learned startup.")
    override = _text("Why a number that history speaks against is wanted anyway.")

    def get_fields(self) -> dict[str, Any]:
        kinds = {name: serializers.FloatField if "cores" in name else serializers.IntegerField for name in NAMES}
        numbers = {name: kind(required=False, help_text=NAMES[name].label) for name, kind in kinds.items()}
        return super().get_fields() | numbers

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        numbers = {name: attrs.pop(name) for name in NAMES if name in attrs}
        return attrs | {"numbers": numbers}


class NewChangeSerializer(NumbersSerializer):
    workload = serializers.PrimaryKeyRelatedField[Workload](
        queryset=Workload.objects.all(), pk_field=serializers.IntegerField()
    )
    route = serializers.ChoiceField(Route.choices)
    note = _text()


class ApprovalSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    revision = serializers.IntegerField(required=False, min_value=1, help_text="The one that you saw.")


class EditSerializer(NumbersSerializer, ApprovalSerializer):
    pass


class RejectionSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)


class UndoSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    reason = _text()
