from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import routers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from capacity.accounts.access import has_role, signed_in_user
from capacity.accounts.models import Role
from capacity.project.api import IdFilter
from enforcement.changes import deciding, requesting, serializers, undoing
from enforcement.changes.models import Change, State
from enforcement.changes.previews import drafted, undo_preview


class ChangeFilter(django_filters.FilterSet):  # type: ignore[misc]
    workload = IdFilter()
    state = django_filters.MultipleChoiceFilter(choices=State.choices, distinct=False)


def valid(kind: type[Serializer[Any]], request: Request) -> dict[str, Any]:
    serializer = kind(data=request.data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


class ChangeViewSet(viewsets.ReadOnlyModelViewSet[Change]):
    queryset = Change.objects.select_related("workload", "requester", "author", "decider").prefetch_related(
        "steps__node", "approvals__approver"
    )
    filterset_class = ChangeFilter
    roles = {
        **dict.fromkeys(["create", "preview", "edit", "reject"], Role.REQUESTER),
        **dict.fromkeys(["approve", "undo", "preview_undo"], Role.APPROVER),
    }

    def get_serializer_class(self) -> type[serializers.ChangeSerializer]:
        return serializers.ChangeSerializer if self.action == "list" else serializers.ChangeDetailSerializer

    @extend_schema(request=serializers.NewChangeSerializer, responses={201: serializers.ChangeDetailSerializer})
    def create(self, request: Request) -> Response:
        """Ask for new numbers. Nothing is written until they are approved."""
        change = requesting.request_change(signed_in_user(request), **valid(serializers.NewChangeSerializer, request))
        return Response(self.get_serializer(change).data, status=201)

    @extend_schema(request=serializers.DraftSerializer, responses=serializers.PreviewSerializer)
    @action(["POST"], detail=False)
    def preview(self, request: Request) -> Response:
        """What a request would do, and what speaks against it. With no numbers, it is of the advice."""
        wanted = valid(serializers.DraftSerializer, request)
        del wanted["note"], wanted["override"]
        return Response(serializers.PreviewSerializer(drafted(**wanted)).data)

    @extend_schema(request=serializers.EditSerializer)
    @action(["POST"], detail=True)
    def edit(self, request: Request, pk: str) -> Response:
        """Replaces all of its numbers, and voids its approvals."""
        change, wanted = self.get_object(), valid(serializers.EditSerializer, request)
        requesting.edit(signed_in_user(request), change, as_approver=has_role(request, Role.APPROVER), **wanted)
        return self.retrieve(request)

    @extend_schema(request=serializers.ApprovalSerializer)
    @action(["POST"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        """Nobody approves numbers that they wrote, unless the environment allows it."""
        change = self.get_object()
        deciding.approve(signed_in_user(request), change, **valid(serializers.ApprovalSerializer, request))
        return self._as_decided(change)

    @extend_schema(request=serializers.RejectionSerializer)
    @action(["POST"], detail=True)
    def reject(self, request: Request, pk: str) -> Response:
        """An approver rejects any change that has not begun, and a requester withdraws their own."""
        change, reason = self.get_object(), valid(serializers.RejectionSerializer, request)["reason"]
        deciding.reject(signed_in_user(request), change, reason, as_approver=has_role(request, Role.APPROVER))
        return self._as_decided(change)

    @extend_schema(request=serializers.UndoSerializer)
    @action(["POST"], detail=True)
    def undo(self, request: Request, pk: str) -> Response:
        """Puts back the old numbers and nothing else. It waits for no approval, window, freeze or cap."""
        change = self.get_object()
        undoing.undo(signed_in_user(request), change, **valid(serializers.UndoSerializer, request))
        return self._as_decided(change)

    @extend_schema(responses=serializers.UndoPreviewSerializer)
    @undo.mapping.get
    def preview_undo(self, request: Request, pk: str) -> Response:
        """The old numbers, and whether they would still fit. It may ask Nomad."""
        return Response(serializers.UndoPreviewSerializer(undo_preview(self.get_object())).data)

    def _as_decided(self, change: Change) -> Response:
        """A worker may have moved it on already, which is not this call's doing."""
        vars(change).pop("_prefetched_objects_cache", None)
        return Response(self.get_serializer(change).data)


router = routers.SimpleRouter()
router.register("changes", ChangeViewSet)
urlpatterns = router.urls
