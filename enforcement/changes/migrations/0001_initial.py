import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import enforcement.changes.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("route", models.CharField(choices=[("live", "Live")], max_length=16)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("applying", "Applying"),
                            ("watching", "Watching"),
                            ("done", "Done"),
                            ("rejected", "Rejected"),
                            ("refused", "Refused"),
                            ("stale", "Stale"),
                            ("expired", "Expired"),
                            ("failed", "Failed"),
                            ("rolled_back", "Rolled Back"),
                            ("rollback_failed", "Rollback Failed"),
                        ],
                        db_index=True,
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("memory_max_bytes", models.BigIntegerField()),
                ("memory_limits_before", models.JSONField()),
                ("from_advice", models.BooleanField(default=False)),
                ("note", models.TextField(blank=True)),
                ("override", models.TextField(blank=True)),
                ("overridden_bytes", models.BigIntegerField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("decided_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decider",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "workload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="changes", to="fleet.workload"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("order_id", models.BigIntegerField(default=enforcement.changes.models.new_order_id, unique=True)),
                ("instance_key", models.CharField(max_length=255)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("ordered", "Ordered"),
                            ("applied", "Applied"),
                            ("refused", "Refused"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                            ("unanswered", "Unanswered"),
                        ],
                        default="ordered",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("memory_before_bytes", models.BigIntegerField(null=True)),
                ("memory_read_back_bytes", models.BigIntegerField(null=True)),
                ("ordered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="changes.change"
                    ),
                ),
                (
                    "instance",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="fleet.instance"),
                ),
                ("node", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="fleet.node")),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["pending", "approved", "applying", "watching"])),
                fields=("workload",),
                name="one_open_change_per_workload",
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("change", "node", "instance_key"), name="one_step_per_instance"),
        ),
    ]
