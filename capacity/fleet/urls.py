from django.urls import path

from capacity.fleet import views

urlpatterns = [
    path("nodes/", views.node_list, name="nodes"),
    path("nodes/<int:pk>/", views.node_page, name="node"),
    path("nodes/<int:pk>/revoke/", views.revoke, name="revoke-node"),
]
