from typing import Any

from django.contrib import messages
from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.fields.json import KeyTextTransform
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import page_of
from capacity.cluster.models import Client
from capacity.fleet.amounts import Amounts
from capacity.fleet.api import NodeFilter
from capacity.fleet.enrolment import revoke_node
from capacity.fleet.models import Environment, Node

NODES_PER_PAGE = 100


@requires(Role.VIEWER)
@require_safe
def node_list(request: HttpRequest) -> HttpResponse:
    nodes = _nodes_with_asks().defer("readings").order_by("environment__name", "name")
    page = page_of(request, NodeFilter(request.GET, nodes).qs, NODES_PER_PAGE)
    bare = NodeFilter(request.GET, _bare_clients()).qs
    context = {
        "page": page,
        "rows": [{"node": node, **_amounts(node)} for node in page],
        "bare_clients": bare[:NODES_PER_PAGE],
        "bare_count": 0 if page.has_next() else bare.count(),
        "environments": Environment.objects.filter(
            Q(pk__in=Node.objects.values("environment")) | Q(pk__in=Client.objects.values("environment"))
        ),
        "has_nodes": bool(page) or Node.objects.exists() or Client.objects.exists(),
    }
    return render(request, "fleet/nodes.html", context)


@requires(Role.VIEWER)
@require_safe
def node_page(request: HttpRequest, pk: int) -> HttpResponse:
    node = get_object_or_404(_nodes_with_asks(), pk=pk)
    running = node.instances.filter(ended_at=None).select_related("workload").order_by("workload__name", "id")
    context = {"node": node, "labels": sorted(node.labels.items()), "page": page_of(request, running)}
    return render(request, "fleet/node.html", context | _amounts(node))


@requires(Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    node = get_object_or_404(Node, pk=pk)
    revoke_node(signed_in_user(request), node)
    messages.success(request, f"The credential of {node} is revoked.")
    return redirect("node", pk)


def _nodes_with_asks() -> QuerySet[Node]:
    running = Q(instances__ended_at=None)
    return Node.objects.select_related("environment").annotate(
        instance_count=Count("instances", filter=running),
        cpu_ask_cores=Sum("instances__cpu_limit_cores", filter=running),
        memory_ask_bytes=Sum("instances__memory_limit_bytes", filter=running),
        **_nomad_facts("client__spec"),
    )


def _bare_clients() -> QuerySet[Client, Any]:
    """An agent is linked to its client by its first allocation. Until then, only its name tells."""
    clients = Client.objects.filter(agent=None).exclude(name__in=Node.objects.present().values("name"))
    return clients.order_by("name").values("name", "status", "environment__name", **_nomad_facts("spec"))


def _nomad_facts(spec: str) -> dict[str, KeyTextTransform]:
    keys = {"pool": "NodePool", "node_class": "NodeClass", "datacenter": "Datacenter"}
    return {name: KeyTextTransform(key, spec) for name, key in keys.items()}


def _amounts(node: Any) -> dict[str, Amounts]:
    """Of one of `_nodes_with_asks()`."""
    return {
        "memory": Amounts("memory", node.memory_ask_bytes, node.memory_used_bytes, capacity=node.memory_bytes),
        "cpu": Amounts("cpu", node.cpu_ask_cores, node.cpu_used_cores, capacity=node.cpu_cores),
    }
