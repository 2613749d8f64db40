from django.urls import path

from capacity.recommendations.views import overview, workloads

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("workloads/", workloads.workload_list, name="workloads"),
    path("workloads/<int:pk>/", workloads.workload_page, name="workload"),
]
