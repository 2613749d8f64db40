import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import enforcement.changes.models


class Migration(migrations.Migration):
    dependencies = [
        ("changes", "0001_initial"),
        ("fleet", "0002_nomad_and_rules"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Brakes",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("frozen", models.BooleanField(default=False)),
                ("freeze_reason", models.TextField(blank=True)),
                (
                    "concurrent_rollouts",
                    models.PositiveSmallIntegerField(
                        default=5,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "brakes",
            },
        ),
        migrations.CreateModel(
            name="HeardEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=255)),
            ],
        ),
        migrations.CreateModel(
            name="Rules",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "approvers_needed",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2),
                        ],
                    ),
                ),
                ("self_approval", models.BooleanField(default=False)),
                ("windows", models.TextField(blank=True)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                (
                    "wave_seconds",
                    models.PositiveIntegerField(
                        default=30, validators=[django.core.validators.MaxValueValidator(3600)]
                    ),
                ),
                (
                    "watch_seconds",
                    models.PositiveIntegerField(
                        default=86400,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1209600),
                        ],
                    ),
                ),
                ("automatic", models.BooleanField(default=False)),
                (
                    "automatic_shrink_percent",
                    models.PositiveSmallIntegerField(
                        default=25, validators=[django.core.validators.MaxValueValidator(90)]
                    ),
                ),
                (
                    "automatic_grow_percent",
                    models.PositiveSmallIntegerField(
                        default=50, validators=[django.core.validators.MaxValueValidator(1000)]
                    ),
                ),
                ("automatic_restarts", models.BooleanField(default=False)),
                (
                    "automatic_per_day",
                    models.PositiveSmallIntegerField(
                        default=10, validators=[django.core.validators.MaxValueValidator(1000)]
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "rules",
            },
        ),
        migrations.RemoveConstraint(
            model_name="change",
            name="one_open_change_per_workload",
        ),
        migrations.AddField(
            model_name="change",
            name="before",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="change",
            name="cpu_cores",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="cpu_limit_cores",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="cpu_weight",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="downtime_accepted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="change",
            name="drift",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="change",
            name="earlier_authors",
            field=models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="change",
            name="in_force",
            field=models.BooleanField(db_index=True, default=False),
        ),
        migrations.AddField(
            model_name="change",
            name="is_paused",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="change",
            name="is_rolling_back",
            field=models.BooleanField(db_index=True, default=False),
        ),
        migrations.AddField(
            model_name="change",
            name="key",
            field=models.BigIntegerField(db_index=True, default=enforcement.changes.models.new_order_id),
        ),
        migrations.AddField(
            model_name="change",
            name="leased_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="ledger",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="change",
            name="memory_bytes",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="memory_protected_bytes",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="revision",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="change",
            name="rollback_began_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="rollback_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="change",
            name="startup_cpu_limit_cores",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="startup_cpu_weight",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="startup_memory_protected_bytes",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="startup_seconds",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="vitals_before",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="change",
            name="watch_due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="watched_until",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="change",
            name="written_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="step",
            name="before",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="step",
            name="is_undo",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="step",
            name="read_back",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="change",
            name="memory_max_bytes",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="change",
            name="requester",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AlterField(
            model_name="change",
            name="route",
            field=models.CharField(choices=[("live", "Live"), ("job", "Job")], max_length=16),
        ),
        migrations.AlterField(
            model_name="step",
            name="instance_key",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["pending", "approved", "applying"])),
                fields=("workload",),
                name="one_open_change_per_workload",
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="approver",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="change",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="approvals", to="changes.change"
            ),
        ),
        migrations.AddField(
            model_name="heardevent",
            name="change",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="changes.change"),
        ),
        migrations.AddField(
            model_name="heardevent",
            name="node",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="fleet.node"),
        ),
        migrations.AddField(
            model_name="rules",
            name="environment",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="change_rules", to="fleet.environment"
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(fields=("change", "approver"), name="one_approval_per_person"),
        ),
        migrations.AddConstraint(
            model_name="heardevent",
            constraint=models.UniqueConstraint(fields=("node", "key"), name="one_event_per_key"),
        ),
    ]
