from typing import Any

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, routers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.cluster.api import NomadSerializer
from capacity.cluster.comparison import compare
from capacity.fleet.api import InstanceSerializer
from capacity.fleet.classes import CpuMeaning, MemoryClass, cpu_meaning, memory_class
from capacity.fleet.models import Instance, Workload
from capacity.fleet.rules_api import CreatesEnvironments
from capacity.project.api import IdFilter
from capacity.recommendations import settings_api
from capacity.recommendations.explanation import Explanation, explain
from capacity.recommendations.filters import WorkloadFilter
from capacity.recommendations.models import Recommendation, Verdict
from capacity.recommendations.totals import EnvironmentTotals, Totals, environment_totals, workloads_with_advice
from capacity.sizing.overlay import StartCurve
from capacity.sizing.replay import Replay


class TotalsSerializer(serializers.Serializer[Totals]):
    capacity = serializers.FloatField(allow_null=True)
    asked = serializers.FloatField(allow_null=True)
    used = serializers.FloatField(allow_null=True)
    needed = serializers.FloatField(allow_null=True)
    freeable = serializers.FloatField(allow_null=True)


class EnvironmentSerializer(serializers.Serializer[EnvironmentTotals]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    node_count = serializers.IntegerField()
    workload_count = serializers.IntegerField()
    verdicts = serializers.DictField(child=serializers.IntegerField())
    cpu_cores = TotalsSerializer()
    memory_bytes = TotalsSerializer()


class StartupSerializer(serializers.Serializer[dict[str, float]]):
    seconds = serializers.IntegerField()
    cpu_cores = serializers.FloatField(allow_null=True)
    memory_bytes = serializers.IntegerField(allow_null=True)


class RecommendationSerializer(serializers.ModelSerializer[Recommendation]):
    workload_name = serializers.CharField(source="workload.name")
    environment = serializers.CharField(source="workload.environment.name")
    startup = StartupSerializer(allow_null=True)
    findings = serializers.ListField(child=serializers.CharField())
    evidence = serializers.DictField(source="findings", child=serializers.CharField())
    reasons = serializers.DictField(child=serializers.CharField())

    class Meta:
        model = Recommendation
        exclude = ["revision"]


class WorkloadSerializer(serializers.ModelSerializer[Workload]):
    environment = serializers.CharField(source="environment.name")
    verdict = serializers.ChoiceField(Verdict.choices)
    recommendation = RecommendationSerializer(allow_null=True)
    memory_class = serializers.SerializerMethodField()
    cpu_meaning = serializers.SerializerMethodField()

    class Meta:
        model = Workload
        exclude = ["revision", "environment_assumed", "cpu_limit_mean_cores", "memory_limit_mean_bytes"]

    @extend_schema_field(serializers.ChoiceField(MemoryClass.choices, allow_null=True))
    def get_memory_class(self, workload: Workload) -> str | None:
        return memory_class(workload)

    @extend_schema_field(serializers.ChoiceField(CpuMeaning.choices, allow_null=True))
    def get_cpu_meaning(self, workload: Workload) -> str | None:
        return cpu_meaning(workload)


class WorkloadDetailSerializer(WorkloadSerializer):
    instances = serializers.SerializerMethodField()
    nomad = serializers.SerializerMethodField()

    @extend_schema_field(NomadSerializer(allow_null=True))
    def get_nomad(self, workload: Workload) -> Any:
        return NomadSerializer(compare(workload.job_task)).data if hasattr(workload, "job_task") else None

    @extend_schema_field(InstanceSerializer(many=True))
    def get_instances(self, workload: Workload) -> Any:
        running = Instance.objects.running().filter(workload=workload).select_related("node").order_by("id")
        return InstanceSerializer(running, many=True).data


class ReplaySerializer(serializers.Serializer[Replay]):
    cut_at = serializers.IntegerField()
    cpu_cores = serializers.FloatField(allow_null=True)
    cpu_limit_cores = serializers.FloatField(allow_null=True)
    memory_bytes = serializers.IntegerField(allow_null=True)
    memory_max_bytes = serializers.IntegerField(allow_null=True)
    memory_peak_bytes = serializers.IntegerField(allow_null=True)
    hours_over_limit = serializers.IntegerField()
    memory_over_reservation_ratio = serializers.FloatField(allow_null=True)
    cpu_over_reservation_ratio = serializers.FloatField(allow_null=True)
    held = serializers.BooleanField()
    summary = serializers.CharField()


class StartCurveSerializer(serializers.Serializer[StartCurve]):
    started_at = serializers.IntegerField()
    version = serializers.CharField(allow_null=True)
    ages_seconds = serializers.ListField(child=serializers.IntegerField())
    memory_bytes = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    cpu_cores = serializers.ListField(child=serializers.FloatField(allow_null=True))


class ExplanationSerializer(serializers.Serializer[Explanation]):
    replay = ReplaySerializer(allow_null=True)
    starts = StartCurveSerializer(many=True)
    resources_block = serializers.CharField(allow_null=True)
    oversubscribed_memory_bytes = serializers.IntegerField(allow_null=True)


class RecommendationFilter(django_filters.FilterSet):  # type: ignore[misc]
    search = django_filters.CharFilter("workload__name", "icontains")
    workload = IdFilter()
    environment = django_filters.CharFilter("workload__environment__name")
    verdict = django_filters.ChoiceFilter(choices=Verdict.choices)


class EnvironmentViewSet(CreatesEnvironments, mixins.ListModelMixin, viewsets.GenericViewSet[Any]):
    """Capacity, asked, used and needed in each environment, over running instances."""

    serializer_class = EnvironmentSerializer
    filter_backends = []

    def get_queryset(self) -> Any:
        return [] if getattr(self, "swagger_fake_view", False) else environment_totals()


class WorkloadViewSet(viewsets.ReadOnlyModelViewSet[Workload]):
    """Asks and use are those of one instance."""

    filterset_class = WorkloadFilter

    def get_queryset(self) -> QuerySet[Workload]:
        return workloads_with_advice()

    def get_serializer_class(self) -> type[WorkloadSerializer]:
        return WorkloadDetailSerializer if self.action == "retrieve" else WorkloadSerializer

    @extend_schema(responses=ExplanationSerializer)
    @action(["GET"], detail=True)
    def explanation(self, request: Request, pk: str) -> Response:
        """How last week's advice would have fared, every start by age, and a block for a Nomad job file."""
        return Response(ExplanationSerializer(explain(self.get_object())).data)


class RecommendationViewSet(viewsets.ReadOnlyModelViewSet[Recommendation]):
    """The advice for one instance of each workload. `null` is no answer: keep the ask."""

    queryset = Recommendation.objects.select_related("workload__environment").order_by("workload__name", "id")
    serializer_class = RecommendationSerializer
    filterset_class = RecommendationFilter


router = routers.SimpleRouter()
router.register("environments", EnvironmentViewSet, basename="environment")
router.register("workloads", WorkloadViewSet, basename="workload")
router.register("recommendations", RecommendationViewSet)
urlpatterns = [*router.urls, *settings_api.urlpatterns]
