from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from capacity.project.health import healthz

urlpatterns = [
    path("healthz", healthz),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("api/v1/", include("capacity.recommendations.api")),
    path("api/v1/", include("capacity.fleet.api")),
    path("api/v1/", include("capacity.fleet.rules_api")),
    path("api/v1/", include("capacity.history.api")),
    path("api/v1/", include("capacity.accounts.api")),
    path("api/v1/", include("capacity.uploads.api")),
    path("api/v1/", include("capacity.planning.api")),
    path("api/v1/", include("capacity.planning.settings_api")),
    path("api/v1/", include("capacity.alerts.api")),
    path("api/v1/", include("enforcement.changes.api")),
    path("api/v1/", include("enforcement.changes.queue_api")),
    path("api/v1/", include("enforcement.changes.settings_api")),
    path("", include("capacity.alerts.urls")),
    path("", include("capacity.history.agent_api")),
    path("", include("capacity.accounts.urls")),
    path("", include("capacity.recommendations.urls")),
    path("", include("capacity.fleet.urls")),
    path("", include("capacity.history.urls")),
    path("", include("capacity.uploads.urls")),
    path("", include("capacity.planning.urls")),
    path("", include("enforcement.changes.urls")),
    path("", include("enforcement.handout.urls")),
]
