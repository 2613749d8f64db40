from django.urls import path

from enforcement.changes.views import asking, deciding

urlpatterns = [
    path("workloads/<int:pk>/request/", asking.request_change, name="request-change"),
    path("workloads/<int:pk>/accept/", asking.accept_advice, name="accept-advice"),
    path("changes/", deciding.change_list, name="changes"),
    path("changes/<int:pk>/", deciding.change_page, name="change"),
    path("changes/<int:pk>/approve/", deciding.approve, name="approve-change"),
    path("changes/<int:pk>/reject/", deciding.reject, name="reject-change"),
]
