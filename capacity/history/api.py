from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from capacity.fleet.models import Node, Workload
from capacity.history.chart import RANGES, Chart, recent_chart


class RangeSerializer(serializers.Serializer[None]):
    range = serializers.ChoiceField(list(RANGES), default="24h")


class ChartSerializer(serializers.Serializer[Chart]):
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    step_seconds = serializers.IntegerField()
    time = serializers.ListField(child=serializers.IntegerField())
    columns = serializers.DictField(child=serializers.ListField(child=serializers.FloatField(allow_null=True)))
    starts = serializers.ListField(child=serializers.IntegerField())
    oom_kills = serializers.ListField(child=serializers.IntegerField())


class UsageView(APIView):
    model: type[Workload | Node] = Workload

    @extend_schema(parameters=[RangeSerializer], responses=ChartSerializer, description=Chart.__doc__)
    def get(self, request: Request, pk: int) -> Response:
        query = RangeSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        owner: Workload | Node = get_object_or_404(self.model, pk=pk)  # type: ignore[assignment]
        return Response(vars(recent_chart(owner, RANGES[query.validated_data["range"]])))


urlpatterns = [
    path("workloads/<int:pk>/usage/", UsageView.as_view(model=Workload)),
    path("nodes/<int:pk>/usage/", UsageView.as_view(model=Node)),
]
