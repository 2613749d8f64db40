"""Prices, balance targets and forecasts, which need no plan."""

import msgspec
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, routers, serializers, views, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import signed_in_user
from capacity.fleet.models import Environment
from capacity.packing.scenario import BalanceTarget
from capacity.planning import configuring
from capacity.planning.api import converted, environment_field
from capacity.planning.models import Price, Pricing
from capacity.planning.snapshot import snapshot_of
from capacity.planning.trends import forecasts_of
from capacity.project.api import KnownFieldsOnly


class PriceSerializer(KnownFieldsOnly, serializers.Serializer[Price]):
    id = serializers.IntegerField(read_only=True)
    environment = environment_field()
    node_class = serializers.CharField(default="", allow_blank=True, help_text="Empty is any.")
    monthly_price = serializers.FloatField()


class PriceViewSet(
    mixins.CreateModelMixin, mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Price]
):
    """Of one node for a month. Posting one that exists replaces it."""

    queryset = Price.objects.select_related("environment")
    serializer_class = PriceSerializer

    def perform_create(self, serializer: serializers.BaseSerializer[Price]) -> None:
        serializer.instance = configuring.set_price(signed_in_user(self.request), **serializer.validated_data)

    def perform_destroy(self, price: Price) -> None:
        configuring.remove_price(signed_in_user(self.request), price)


class PricingSerializer(KnownFieldsOnly, serializers.Serializer[Pricing]):
    currency = serializers.CharField()


class PricingView(views.APIView):
    serializer_class = PricingSerializer

    def get(self, request: Request) -> Response:
        return Response(PricingSerializer(Pricing.get()).data)

    def put(self, request: Request) -> Response:
        wanted = PricingSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        configuring.set_currency(signed_in_user(request), **wanted.validated_data)
        return self.get(request)


@extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
class BalanceView(views.APIView):
    """An `attribute`, such as `node.datacenter`, and `percent_by_value`."""

    def get(self, request: Request, pk: int) -> Response:
        return Response(msgspec.to_builtins(configuring.target_of(get_object_or_404(Environment, pk=pk))))

    def put(self, request: Request, pk: int) -> Response:
        environment = get_object_or_404(Environment, pk=pk)
        configuring.set_target(signed_in_user(request), environment, converted(request.data, BalanceTarget))
        return self.get(request, pk)


class ForecastView(views.APIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """Of CPU and memory, asked and used."""
        snapshot = snapshot_of(get_object_or_404(Environment, pk=pk))
        return Response(
            {"forecasts": msgspec.to_builtins(forecasts_of(snapshot.environment_ids, snapshot.fleet.hosts))}
        )


router = routers.SimpleRouter()
router.register("prices", PriceViewSet)
urlpatterns = [
    *router.urls,
    path("pricing/", PricingView.as_view()),
    path("environments/<int:pk>/balance/", BalanceView.as_view()),
    path("environments/<int:pk>/forecast/", ForecastView.as_view()),
]
