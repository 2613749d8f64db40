from django.apps.registry import Apps
from django.db import migrations

from enforcement.changes.models import new_order_id


def carry(apps: Apps, schema_editor: object) -> None:
    for change in apps.get_model("changes", "Change").objects.all():
        change.before = {"memory_max_bytes": change.memory_limits_before}
        change.key = new_order_id()
        if change.state == "applying" and (first := change.steps.order_by("id").first()):
            change.written_at = first.ordered_at
        change.save()
        if change.decider_id and change.state != "rejected":
            approval = {"change": change, "approver_id": change.decider_id, "at": change.decided_at}
            apps.get_model("changes", "Approval").objects.create(**approval)
    for step in apps.get_model("changes", "Step").objects.exclude(answered_at=None):
        step.before = {"memory_limit_bytes": step.memory_before_bytes}
        step.read_back = {"memory_limit_bytes": step.memory_read_back_bytes}
        step.save()


class Migration(migrations.Migration):
    dependencies = [("changes", "0002_routes_and_rollback")]

    operations = [migrations.RunPython(carry, migrations.RunPython.noop)]
