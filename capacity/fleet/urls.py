from django.urls import path

from capacity.fleet import rules_views, views

urlpatterns = [
    path("nodes/", views.node_list, name="nodes"),
    path("nodes/<int:pk>/", views.node_page, name="node"),
    path("nodes/<int:pk>/revoke/", views.revoke, name="revoke-node"),
    path("settings/environments/new/", rules_views.create_environment, name="create-environment"),
    path("settings/environments/rules/", rules_views.rule_list, name="environment-rules"),
    path("settings/environments/rules/<int:pk>/", rules_views.rule_list, name="edit-rule"),
    path("settings/environments/rules/<int:pk>/move/", rules_views.move_rule, name="move-rule"),
    path("settings/environments/rules/<int:pk>/delete/", rules_views.delete_rule, name="delete-rule"),
]
