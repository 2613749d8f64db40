"""Filling an empty database with the simulated fleet."""

import json
import time
from collections import defaultdict

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import F

from capacity.accounts import audit, people
from capacity.accounts.models import Role, Token, User
from capacity.accounts.tokens import create_token
from capacity.fleet.enrolment import enrol
from capacity.fleet.inventory import apply_status
from capacity.fleet.models import Environment, Node, Workload
from capacity.fleet.workloads import environment_named, workloads_named
from capacity.history.days import add_samples
from capacity.history.models import Series
from capacity.protocol import Enrolment
from capacity.recommendations.advising import largest_nodes
from capacity.recommendations.refreshing import refresh_workloads
from capacity.recommendations.totals import workloads_with_advice
from capacity.sizing.samples import Samples, merge
from enforcement.changes.models import Route, Rules
from enforcement.changes.offers import acceptable_advice
from enforcement.changes.requesting import request_change
from enforcement.demo.fleet import Fleet, build_fleet
from enforcement.demo.node import SimulatedNode
from enforcement.demo.nodes import ROSTER
from enforcement.demo.past import host_history, replica_history
from enforcement.demo.plans import add_plans


def seed() -> None:
    epoch = int(time.time())
    fleet = build_fleet(epoch)
    with transaction.atomic():
        secrets = _enrol_nodes(fleet, epoch)
        Environment.objects.update(mhz_per_core=2500)
        _add_history(fleet, epoch)
        refresh_workloads(list(Workload.objects.values_list("id", flat=True)), largest_nodes())
        requester = people.create_user(audit.TRIMTAB, "simulated-requester", Role.REQUESTER)
        _request_changes(requester)
        add_plans(requester)
    (settings.DATA_DIR / ROSTER).write_text(json.dumps({"epoch": epoch, "secrets": secrets}))


def _enrol_nodes(fleet: Fleet, epoch: int) -> dict[str, str]:
    owner = people.create_user(audit.TRIMTAB, "simulated-nodes", Role.AGENT)
    create_token(audit.TRIMTAB, owner, Role.AGENT)
    token = Token.objects.get(owner=owner)
    secrets = {machine.name: enrol(token, Enrolment(machine.name)) for machine in fleet.machines}
    for machine in fleet.machines:
        apply_status(Node.objects.get(name=machine.name), SimulatedNode(machine, fleet, epoch).report(epoch).status)
    return secrets


def _add_history(fleet: Fleet, epoch: int) -> None:
    random = np.random.default_rng(0)
    hosted: dict[str, list[Samples]] = defaultdict(list)
    for service in fleet.services:
        replicas = [replica_history(service, replica, epoch, random) for replica in range(len(service.nodes))]
        for node, samples in zip(service.nodes, replicas, strict=True):
            hosted[node].append(samples)
        environment = environment_named(service.environment)
        workload = workloads_named(environment.pk, {service.name: service.kind})[service.name]
        add_samples(Series.objects.create(workload=workload).pk, merge(replicas).rounded())
    for machine in fleet.machines:
        series = Series.objects.create(node=Node.objects.get(name=machine.name))
        add_samples(series.pk, host_history(machine, epoch, hosted[machine.name]))


def _request_changes(requester: User) -> None:
    """So that a visitor has something to approve."""
    # A visitor sees a whole rollout in seconds.
    Rules.objects.bulk_create(Rules(environment=each, wave_seconds=3) for each in Environment.objects.all())
    running = workloads_with_advice().filter(instance_count__gt=0, environment__name="qa")
    for workload in running.order_by(F("memory_freeable_bytes").desc(nulls_last=True))[:2]:
        if numbers := acceptable_advice(workload, Route.LIVE):
            request_change(requester, workload, Route.LIVE, numbers, note="Frees memory for another test environment.")
