from django.urls import path

from enforcement.changes.picking import Action
from enforcement.changes.views import asking, configuring, deciding, reading, reviewing

urlpatterns = [
    path("workloads/<int:pk>/request/", asking.request_change, name="request-change"),
    path("workloads/<int:pk>/accept/", asking.accept_advice, name="accept-advice"),
    path("changes/", reading.change_list, name="changes"),
    path("changes/queue/", reviewing.queue_page, name="queue"),
    *(path(f"changes/queue/{each}/", reviewing.selection_page(each), name=f"queue-{each}") for each in Action),
    path("changes/rollouts/", configuring.rollouts_page, name="rollouts"),
    path("changes/rollouts/freeze/", configuring.freeze, name="freeze"),
    path("changes/rollouts/cap/", configuring.set_cap, name="set-cap"),
    path("changes/<int:pk>/", reading.change_page, name="change"),
    path("changes/<int:pk>/edit/", asking.edit_change, name="edit-change"),
    path("changes/<int:pk>/approve/", deciding.approve, name="approve-change"),
    path("changes/<int:pk>/reject/", deciding.reject, name="reject-change"),
    path("changes/<int:pk>/undo/", deciding.undo, name="undo-change"),
    path("settings/environments/<int:pk>/changes/", configuring.rules_page, name="change-rules"),
]
