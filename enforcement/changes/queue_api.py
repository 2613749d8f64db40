from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, views
from rest_framework.request import Request
from rest_framework.response import Response

from capacity.accounts.access import has_role, signed_in_user
from capacity.accounts.models import Role
from capacity.fleet.models import Workload
from enforcement.changes.api import valid
from enforcement.changes.picking import Action
from enforcement.changes.queue import QueueFilter, entries_of, queued_workloads
from enforcement.changes.queue_serializers import EntrySerializer, ResultsSerializer, SelectionSerializer
from enforcement.changes.selection import Selection


class QueueView(generics.ListAPIView[Workload]):
    """Pending changes and advice that nobody has asked for: risk first, and then savings."""

    serializer_class = EntrySerializer  # type: ignore[assignment]
    filterset_class = QueueFilter

    def get_queryset(self) -> QuerySet[Workload]:
        return queued_workloads()

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        return self.get_paginated_response(self.get_serializer(entries_of(page), many=True).data)


class SelectionView(views.APIView):
    """Acts on entries of the queue, each alone. `accept` requests and approves, and `reject` dismisses advice."""

    deed = Action.APPROVE
    writer = Role.APPROVER

    @extend_schema(request=SelectionSerializer, responses=ResultsSerializer)
    def post(self, request: Request) -> Response:
        wanted = valid(SelectionSerializer, request)
        is_preview = wanted.pop("preview")
        selection = Selection(
            signed_in_user(request), self.deed, as_approver=has_role(request, Role.APPROVER), **wanted
        )
        results = selection.preview() if is_preview else selection.carry_out()
        return Response(ResultsSerializer({"results": results}).data)


urlpatterns = [
    path("queue/", QueueView.as_view()),
    *(path(f"queue/{action}/", SelectionView.as_view(deed=action, writer=action.role)) for action in Action),
]
