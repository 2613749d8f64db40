from django.urls import path

from capacity.history import views

urlpatterns = [
    path("workloads/<int:pk>/chart/", views.workload_chart, name="workload-chart"),
    path("nodes/<int:pk>/chart/", views.node_chart, name="node-chart"),
]
