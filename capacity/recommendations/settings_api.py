"""What advice is computed under: an environment's policy, and a workload's own settings."""

from django.shortcuts import get_object_or_404
from django.urls import path
from rest_framework import generics, serializers

from capacity.accounts.access import signed_in_user
from capacity.accounts.models import Role
from capacity.fleet.models import Environment, Workload
from capacity.project.api import KnownFieldsOnly
from capacity.recommendations import tuning
from capacity.recommendations.models import WorkloadSettings

METHODS = ["get", "head", "patch"]


class EnvironmentSettingsSerializer(KnownFieldsOnly, serializers.ModelSerializer[Environment]):
    class Meta:
        model = Environment
        fields = ["policy", "oversubscription", "mhz_per_core"]


class WorkloadSettingsSerializer(KnownFieldsOnly, serializers.ModelSerializer[WorkloadSettings]):
    class Meta:
        model = WorkloadSettings
        exclude = [
            "id",
            "workload",
            "cpu_floor_set_by",
            "cpu_ceiling_set_by",
            "memory_floor_set_by",
            "memory_ceiling_set_by",
        ]


class EnvironmentSettingsView(generics.RetrieveUpdateAPIView[Environment]):
    """Admins change it."""

    queryset = Environment.objects.all()
    serializer_class = EnvironmentSettingsSerializer
    http_method_names = METHODS

    def perform_update(self, serializer: serializers.BaseSerializer[Environment]) -> None:
        user = signed_in_user(self.request)
        serializer.instance = tuning.configure_environment(user, self.kwargs["pk"], serializer.validated_data)


class WorkloadSettingsView(generics.RetrieveUpdateAPIView[WorkloadSettings]):
    """Approvers change them. `null` leaves a setting to the data."""

    serializer_class = WorkloadSettingsSerializer
    http_method_names = METHODS
    writer = Role.APPROVER

    def get_object(self) -> WorkloadSettings:
        return WorkloadSettings.of(get_object_or_404(Workload, pk=self.kwargs["pk"]))

    def perform_update(self, serializer: serializers.BaseSerializer[WorkloadSettings]) -> None:
        user, workload = signed_in_user(self.request), self.get_object().workload
        serializer.instance = tuning.configure_workload(user, workload, serializer.validated_data)


urlpatterns = [
    path("environments/<int:pk>/settings/", EnvironmentSettingsView.as_view()),
    path("workloads/<int:pk>/settings/", WorkloadSettingsView.as_view()),
]
