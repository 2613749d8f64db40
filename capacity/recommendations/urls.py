from django.urls import path

from capacity.recommendations.views import configuring, overview, workloads

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("workloads/", workloads.workload_list, name="workloads"),
    path("workloads/<int:pk>/", workloads.workload_page, name="workload"),
    path("workloads/<int:pk>/settings/", configuring.configure_workload, name="configure-workload"),
    path("workloads/<int:pk>/forget/", configuring.forget, name="forget-history"),
    path("settings/environments/", configuring.environment_list, name="environments"),
    path("settings/environments/<int:pk>/", configuring.configure_environment, name="configure-environment"),
]
