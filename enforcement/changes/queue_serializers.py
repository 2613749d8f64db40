from typing import Any

from rest_framework import serializers

from capacity.project.api import KnownFieldsOnly
from capacity.recommendations.tuning import LONGEST_SNOOZE
from enforcement.changes.numbers import NAMES
from enforcement.changes.picking import Pick, pick_of
from enforcement.changes.proposals import Proposal
from enforcement.changes.selection import DISMISSED_DAYS, MOST_PICKS, Result
from enforcement.changes.serializers import ConcernSerializer, ProposalSerializer, only_field, text_field


def _id(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=1, max_value=2**63 - 1, help_text=help_text)


class PickSerializer(KnownFieldsOnly, serializers.Serializer[Pick]):
    change = _id("A change, or else a `workload`.")
    revision = _id("The change's, as you saw it.")
    workload = _id("For its advice.")
    numbers = serializers.DictField(
        child=serializers.FloatField(), required=False, help_text="The advice that you saw."
    )

    def validate(self, attrs: dict[str, Any]) -> Pick:
        if attrs.keys() not in [{"change"}, {"change", "revision"}, {"workload"}, {"workload", "numbers"}]:
            raise serializers.ValidationError("Give a change with its revision, or a workload with its numbers.")
        if unknown := attrs.get("numbers", {}).keys() - NAMES.keys():
            raise serializers.ValidationError(f"No number is called {', '.join(sorted(unknown))}.")
        return Pick(**attrs)


class SelectionSerializer(KnownFieldsOnly, serializers.Serializer[None]):
    items = serializers.ListField(child=PickSerializer(), min_length=1, max_length=MOST_PICKS)
    only = only_field()
    reason = text_field("Needed to reject. For a request, its note.")
    days = serializers.IntegerField(
        default=DISMISSED_DAYS, min_value=1, max_value=LONGEST_SNOOZE.days, help_text="How long advice is dismissed."
    )
    preview = serializers.BooleanField(default=False, help_text="Says what would happen, and does nothing.")


class EntrySerializer(ProposalSerializer):
    change = serializers.IntegerField(source="change.pk", allow_null=True, help_text="`null` is bare advice.")
    item = serializers.SerializerMethodField(help_text="Send it among `items` to act on what you saw.")
    risks = serializers.SerializerMethodField()
    why_empty = serializers.CharField(allow_null=True, help_text="Why it has no numbers to accept.")

    def get_item(self, entry: Proposal) -> dict[str, Any]:
        return pick_of(entry)

    def get_risks(self, entry: Proposal) -> list[str]:
        return [finding.code for finding in entry.risks]


class ResultSerializer(serializers.Serializer[Result]):
    ok = serializers.BooleanField()
    message = serializers.CharField()
    entry = EntrySerializer(allow_null=True)
    concerns = ConcernSerializer(many=True)


class ResultsSerializer(serializers.Serializer[dict[str, list[Result]]]):
    results = ResultSerializer(many=True, help_text="One for each item, in their order.")
