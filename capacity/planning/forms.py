"""These read what was typed. Whether it makes sense is for `plans` and `configuring` to say."""

from typing import Any

import msgspec
from django import forms
from django.http import QueryDict

from capacity.fleet.forms import MemoryField
from capacity.fleet.models import Environment
from capacity.packing.scenario import BalanceTarget, NewJob, Scenario, Shape
from capacity.planning.figures import ALGORITHMS
from capacity.protocol import MAX_NAME_LENGTH
from capacity.units import GIB

SHAPE_ROWS = 4


def _number(label: str, placeholder: str, help_text: str = "") -> forms.FloatField:
    widget = forms.NumberInput({"placeholder": placeholder})
    return forms.FloatField(label=label, required=False, help_text=help_text, widget=widget)


def _filled_in(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "")}


class ShapeForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, required=False)
    cpu_cores = forms.IntegerField(label="Cores")
    memory_bytes = MemoryField(label="Memory")
    monthly_price = forms.FloatField(label="Price a month", required=False)
    memory_bytes.help_text = ""  # it is said once, above the rows

    def shape(self) -> Shape:
        typed = self.cleaned_data
        name = typed["name"] or f"{typed['cpu_cores']} cores, {typed['memory_bytes'] / GIB:g} GiB"
        return Shape(name, typed["cpu_cores"], typed["memory_bytes"], typed["monthly_price"])


class NewJobForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, required=False)
    count = forms.IntegerField(label="Allocations", required=False, widget=forms.NumberInput({"placeholder": "1"}))
    cpu_cores = forms.FloatField(label="Cores for each", required=False)
    memory_bytes = MemoryField(label="Memory for each", required=False)
    spec = forms.CharField(
        label="Or the whole job, in Nomad's JSON",
        required=False,
        help_text="As from nomad job run -output FILE. Only what decides its placement is stored.",
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
    )

    def clean_spec(self) -> dict[str, Any] | None:
        if not (text := self.cleaned_data["spec"]):
            return None
        if any(self.cleaned_data.get(name) is not None for name in ("count", "cpu_cores", "memory_bytes")):
            raise forms.ValidationError("Give the numbers or the JSON, not both.")
        try:
            return msgspec.json.decode(text, type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            raise forms.ValidationError(f"That is not a job in JSON: {error}.") from None

    def new_job(self) -> NewJob | None:
        typed = _filled_in(self.cleaned_data)
        return NewJob(**typed) if typed else None


class PlanForm(forms.Form):
    """Every field may be left out, so that one button can ask a whole question."""

    name = forms.CharField(max_length=MAX_NAME_LENGTH, required=False, help_text="If empty, one is made from the rest.")
    environment = forms.ModelChoiceField(Environment.objects.all(), required=False, empty_label="All environments")
    recommendations = forms.BooleanField(required=False)
    growth_percent = _number("Growth, in percent", "0", "More replicas, with their use.")
    memory_factor = _number("Memory factor", "As today", "At 2, a node offers twice what it has.")
    cpu_factor = _number("CPU factor", "As today")
    algorithm = forms.ChoiceField(choices={"": "The cluster's own", **ALGORITHMS}, required=False)
    spare_nodes = forms.IntegerField(initial=1, required=False, help_text="That can be lost after draining. 1 is N+1.")

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        optional: dict[str, Any] = {"empty_permitted": True, "use_required_attribute": False}
        self.shapes = [ShapeForm(data, prefix=f"shape-{row}", **optional) for row in range(SHAPE_ROWS)]
        self.job = NewJobForm(data, prefix="job")

    def has_shapes(self) -> bool:
        return self.is_bound and any(row.has_changed() for row in self.shapes)

    def is_valid(self) -> bool:
        return super().is_valid() and all(part.is_valid() for part in (*self.shapes, self.job))

    def scenario(self) -> Scenario:
        typed = {name: value for name, value in self.cleaned_data.items() if name in Scenario.__struct_fields__}
        shapes = tuple(row.shape() for row in self.shapes if row.cleaned_data)
        return Scenario(**_filled_in(typed), shapes=shapes, new_job=self.job.new_job())


class PriceForm(forms.Form):
    environment = forms.ModelChoiceField(Environment.objects.all(), required=False, empty_label="Any")
    node_class = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Any"}))
    monthly_price = forms.FloatField(label="Price of one node a month")


class CurrencyForm(forms.Form):
    currency = forms.CharField(max_length=8, help_text="It only names the unit. Nothing is converted.")


class BalanceForm(forms.Form):
    attribute = forms.CharField(label="Node attribute", help_text="Like node.datacenter, node.class or meta.rack.")
    shares = forms.CharField(
        required=False,
        help_text="One a line, like east = 60. With none, each should get as large a share as it has of the capacity.",
        widget=forms.Textarea({"rows": 5, "spellcheck": "false"}),
    )

    @staticmethod
    def initial_for(target: BalanceTarget) -> dict[str, str]:
        lines = [f"{value} = {percent:.10g}" for value, percent in target.percent_by_value.items()]
        return {"attribute": target.attribute.removeprefix("${").removesuffix("}"), "shares": "\n".join(lines)}

    def clean_shares(self) -> dict[str, float]:
        shares: dict[str, float] = {}
        for line in filter(str.strip, self.cleaned_data["shares"].splitlines()):
            value, _, percent = map(str.strip, line.rpartition("="))
            if value in shares:
                raise forms.ValidationError(f"{value} has two shares.")
            try:
                shares[value] = float(percent.removesuffix("%"))
            except ValueError:
                raise forms.ValidationError(f"{line!r} is not a share. Write it like east = 60.") from None
        return shares

    def target(self) -> BalanceTarget:
        return BalanceTarget(self.cleaned_data["attribute"], self.cleaned_data["shares"])
