from typing import Any

from rest_framework import serializers

from capacity.fleet.models import Workload
from capacity.project.api import KnownFieldsOnly
from capacity.protocol import MAX_REASON_LENGTH
from enforcement.changes.models import Change, Route, Step
from enforcement.changes.numbers import NAMES
from enforcement.changes.presentation import Line
from enforcement.changes.previews import UndoPreview
from enforcement.changes.proposals import RESOURCES, Proposal, WeighedConcern
from enforcement.changes.routes.base import Disruption
from enforcement.changes.rules import rules_of


def text_field(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=MAX_REASON_LENGTH, help_text=help_text)


def only_field() -> serializers.ChoiceField:
    return serializers.ChoiceField(list(RESOURCES), required=False, help_text="Takes that part of the advice alone.")


class LineSerializer(serializers.Serializer[Line]):
    name = serializers.CharField()
    unit = serializers.CharField(help_text="`cores`, `bytes`, `weight` or `seconds`.")
    title = serializers.CharField(source="label")
    current = serializers.ListField(child=serializers.FloatField(allow_null=True), help_text="Instances may differ.")
    proposed = serializers.FloatField(allow_null=True)
    difference = serializers.FloatField(allow_null=True, help_text="For one instance.")
    percent = serializers.FloatField(allow_null=True)
    total_difference = serializers.FloatField(allow_null=True, help_text="Over the instances that run now.")
    words = serializers.DictField(child=serializers.CharField(), help_text="The same, for people.")


class DisruptionSerializer(serializers.Serializer[Disruption]):
    code = serializers.SerializerMethodField(help_text="`none`, `next_run`, `rolling` or `downtime`.")
    message = serializers.CharField(source="value")

    def get_code(self, disruption: Disruption) -> str:
        return disruption.name.lower()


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
    approvers = serializers.SerializerMethodField()
    memory_before_bytes = serializers.IntegerField(allow_null=True)
    memory_limits_before = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    steps = StepSerializer(many=True)
    lines = LineSerializer(many=True, source="proposal.lines")
    frees_capacity = serializers.BooleanField(source="proposal.frees_capacity")

    class Meta:
        model = Change
        exclude = ["key", "ledger", "leased_until", "watch_due_at", "earlier_authors"]

    def get_approvers(self, change: Change) -> list[str]:
        return [approval.approver.username for approval in change.approvals.all()]

    def to_representation(self, change: Change) -> dict[str, Any]:
        vars(change)["proposal"] = Proposal.of(change)
        return super().to_representation(change)


class ConcernSerializer(serializers.Serializer[WeighedConcern]):
    message = serializers.CharField()
    blocks = serializers.BooleanField(help_text="While this holds, the rollout refuses the change.")
    bars_approval = serializers.BooleanField(help_text="It cannot be approved either.")
    overridable = serializers.BooleanField(help_text="A written `override` lifts the block.")
    overridden = serializers.BooleanField(default=False, help_text="The change's `override` answers it.")


class ChangeDetailSerializer(ChangeSerializer):
    concerns = ConcernSerializer(many=True, source="proposal.concerns", help_text="Until its rollout begins.")
    disruption = DisruptionSerializer(source="proposal.disruption")
    patch = serializers.CharField(source="proposal.patch", allow_null=True, help_text="For the job file in git.")
    approvers_needed = serializers.SerializerMethodField()

    def get_approvers_needed(self, change: Change) -> int:
        return rules_of(change.workload).approvers_needed


class ProposalSerializer(serializers.Serializer[Proposal]):
    workload = serializers.IntegerField(source="workload.pk")
    workload_name = serializers.CharField(source="workload.name")
    environment = serializers.CharField(source="workload.environment.name")
    instance_count = serializers.IntegerField(source="workload.instance_count")
    route = serializers.ChoiceField(Route.choices)
    numbers = serializers.DictField(child=serializers.JSONField())
    lines = LineSerializer(many=True)
    disruption = DisruptionSerializer()
    frees_capacity = serializers.BooleanField(help_text="It lowers what Nomad's scheduler reserves.")


class PreviewSerializer(ProposalSerializer):
    concerns = ConcernSerializer(many=True)


class UndoPreviewSerializer(serializers.Serializer[UndoPreview]):
    obstacle = serializers.CharField(allow_null=True, help_text="Why it cannot be undone.")
    lines = LineSerializer(many=True, help_text="`proposed` is the old number.")
    disruption = DisruptionSerializer()
    concerns = ConcernSerializer(many=True, help_text="Such as that the old numbers no longer fit. None stops an undo.")


class NumbersSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    startup_aware = serializers.BooleanField(default=False, help_text="Adds a boost for the learned startup.")
    override = text_field("Why a number that history speaks against is wanted anyway.")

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
    note = text_field()


class DraftSerializer(NewChangeSerializer):
    route = serializers.ChoiceField(Route.choices, required=False, help_text="By default, the workload's usual one.")
    only = only_field()


class ApprovalSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    revision = serializers.IntegerField(required=False, min_value=1, help_text="The one that you saw.")


class EditSerializer(NumbersSerializer, ApprovalSerializer):
    pass


class RejectionSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)


class UndoSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    reason = text_field()
