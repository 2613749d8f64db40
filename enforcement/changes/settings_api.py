"""An environment's rules for changes, and what holds back all rollouts."""

from django.shortcuts import get_object_or_404
from django.urls import path
from rest_framework import generics, serializers

from capacity.accounts.access import has_role, signed_in_user
from capacity.accounts.models import Role
from capacity.fleet.models import Environment
from capacity.project.api import KnownFieldsOnly
from capacity.protocol import MAX_REASON_LENGTH
from capacity.recommendations.settings_api import METHODS
from enforcement.changes.controls import configure_brakes
from enforcement.changes.models import Brakes, Rules
from enforcement.changes.rules import configure_rules, rules_in


class ChangeRulesSerializer(KnownFieldsOnly, serializers.ModelSerializer[Rules]):
    class Meta:
        model = Rules
        exclude = ["id", "environment"]
        extra_kwargs = {"windows": {"max_length": MAX_REASON_LENGTH}}


class RolloutsSerializer(KnownFieldsOnly, serializers.ModelSerializer[Brakes]):
    class Meta:
        model = Brakes
        exclude = ["id"]
        extra_kwargs = {"freeze_reason": {"max_length": MAX_REASON_LENGTH}}


class ChangeRulesView(generics.RetrieveUpdateAPIView[Rules]):
    """How its changes are approved and rolled out. Admins change them."""

    serializer_class = ChangeRulesSerializer
    http_method_names = METHODS

    def get_object(self) -> Rules:
        return rules_in(get_object_or_404(Environment, pk=self.kwargs["pk"]))

    def perform_update(self, serializer: serializers.BaseSerializer[Rules]) -> None:
        user, environment = signed_in_user(self.request), self.get_object().environment
        serializer.instance = configure_rules(user, environment, serializer.validated_data)


class RolloutsView(generics.RetrieveUpdateAPIView[Brakes]):
    """Approvers freeze, with a reason, and unfreeze. Admins set the cap."""

    serializer_class = RolloutsSerializer
    http_method_names = METHODS
    writer = Role.APPROVER

    def get_object(self) -> Brakes:
        return Brakes.get()

    def perform_update(self, serializer: serializers.BaseSerializer[Brakes]) -> None:
        user, as_admin = signed_in_user(self.request), has_role(self.request, Role.ADMIN)
        serializer.instance = configure_brakes(user, serializer.validated_data, as_admin=as_admin)


urlpatterns = [
    path("environments/<int:pk>/rules/", ChangeRulesView.as_view()),
    path("rollouts/", RolloutsView.as_view()),
]
