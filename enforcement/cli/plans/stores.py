"""Both give a plan as the API does."""

import time
from contextlib import suppress

from capacity.errors import UserError
from enforcement.cli import showing
from enforcement.cli.remote import Json, Server, UnreachableError, complaint

LISTED = 20
POLL_SECONDS = 0.2
QUIET_SECONDS = 2  # before it tells of its progress


class RemotePlans:
    def __init__(self, server: Server) -> None:
        self._server = server

    def latest(self) -> list[Json]:
        return self._server.rows("plans/", LISTED)[0]

    def get(self, pk: int) -> Json:
        return self._server.get(f"plans/{pk}/")

    def work_out(self, wanted: Json, seconds: int) -> Json:
        plan, began, told = self._server.post("plans/", **wanted), time.monotonic(), None
        while plan["state"] in ("waiting", "running") and time.monotonic() < began + seconds:
            time.sleep(POLL_SECONDS)
            with suppress(UnreachableError):
                plan = self.get(plan["id"])
            if plan["doing"] and plan["doing"] != told and time.monotonic() > began + QUIET_SECONDS:
                showing.tell(f"{plan['progress']:4.0%} {(told := plan['doing'])}")
        return plan


class LocalPlans:
    """It needs no running server."""

    def __init__(self) -> None:
        from capacity.project.bootstrap import start_django

        start_django()

    def latest(self) -> list[Json]:
        from capacity.planning.api import PlanSerializer, PlanViewSet

        return [dict(PlanSerializer(plan).data) for plan in PlanViewSet.queryset[:LISTED]]

    def get(self, pk: int) -> Json:
        from capacity.planning.api import PlanDetailSerializer, PlanViewSet

        if not (plan := PlanViewSet.queryset.filter(pk=pk).first()):
            raise UserError(f"There is no plan {pk}.")
        return dict(PlanDetailSerializer(plan).data)

    def work_out(self, wanted: Json, seconds: int) -> Json:
        from rest_framework.exceptions import ValidationError

        from capacity.planning.api import plan_from
        from capacity.planning.running import run

        try:
            plan = plan_from(wanted, None)
        except ValidationError as error:
            raise UserError(complaint(error.detail)) from None
        run(plan)
        return self.get(plan.pk)
