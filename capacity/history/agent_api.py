"""The two calls that agents make; capacity/protocol.py defines them."""

import gzip
import time
import zlib
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import msgspec
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from capacity import protocol
from capacity.accounts.models import Role
from capacity.accounts.tokens import bearer_secret, find_token
from capacity.errors import NotAllowedError, UserError
from capacity.fleet import enrolment
from capacity.fleet.inventory import apply_status
from capacity.fleet.validation import check_status
from capacity.history.ingest import sort_batches, store_batches
from capacity.project.api import status_of

Message = TypeVar("Message")


class _Report(msgspec.Struct):
    """With its batches left undecoded, so that each is judged alone."""

    status: protocol.Status
    batches: list[msgspec.Raw] = []


def _json(content: object, status: int = 200) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(content), status=status, content_type="application/json")


def _agent_call(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @login_not_required
    @csrf_exempt
    @require_POST
    @wraps(view)
    def call(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except UserError as error:
            return _json({"detail": str(error)}, status_of(error))

    return call


def _read(request: HttpRequest, kind: type[Message]) -> Message:
    try:
        with gzip.GzipFile(fileobj=request, mode="rb") as unpacked:  # type: ignore[call-overload]
            content = unpacked.read(protocol.MAX_REPORT_BYTES + 1)
        if len(content) > protocol.MAX_REPORT_BYTES:
            raise UserError(f"the body unpacks to more than {protocol.MAX_REPORT_BYTES} bytes")
        return msgspec.json.decode(content, type=kind)
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise UserError(f"the body is not a valid message in gzipped JSON: {error}") from None


@_agent_call
def enrol(request: HttpRequest) -> HttpResponse:
    if not (token := find_token(bearer_secret(request) or "")):
        return _json({"detail": "the token is unknown or revoked"}, 401)
    if not token.can(Role.AGENT):
        raise NotAllowedError("enrolling a node needs a token with the agent role")
    return _json(protocol.Credential(enrolment.enrol(token, _read(request, protocol.Enrolment))))


@_agent_call
def report(request: HttpRequest) -> HttpResponse:
    if not (node := enrolment.find_node(bearer_secret(request) or "")):
        return _json({"detail": "the node's credential is unknown or revoked"}, 401)
    message = _read(request, _Report)
    check_status(message.status)
    blobs, refusals = sort_batches(message.status, message.batches)
    reply = protocol.Reply(0, refusals=refusals)
    with transaction.atomic():
        awaits_nomad = apply_status(node, message.status)
        store_batches(node, blobs, refusals)
        import_string(settings.ORDER_EXCHANGE)(node, message.status, reply)
    if awaits_nomad:
        reply.report_seconds = protocol.ATTENTIVE_REPORT_SECONDS
    reply.clock = time.time()
    return _json(reply)


urlpatterns = [path(protocol.ENROL_PATH[1:], enrol), path(protocol.REPORT_PATH[1:], report)]
