import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Environment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                (
                    "policy",
                    models.CharField(
                        choices=[("cautious", "Cautious"), ("balanced", "Balanced"), ("aggressive", "Aggressive")],
                        default="balanced",
                        max_length=16,
                    ),
                ),
                ("oversubscription", models.BooleanField(default=False)),
                (
                    "mhz_per_core",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(100),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                ("credential_hash", models.CharField(blank=True, max_length=64, null=True, unique=True)),
                ("stand_in", models.BooleanField(default=False)),
                ("enrolled_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reported_at", models.DateTimeField(null=True)),
                ("cpu_cores", models.FloatField(null=True)),
                ("memory_bytes", models.BigIntegerField(null=True)),
                ("cpu_used_cores", models.FloatField(null=True)),
                ("memory_used_bytes", models.BigIntegerField(null=True)),
                ("cgroup_version", models.PositiveSmallIntegerField(null=True)),
                ("enforcing", models.BooleanField(default=False)),
                ("agent_version", models.CharField(blank=True, max_length=255)),
                ("labels", models.JSONField(default=dict)),
                ("dropped_batches", models.BigIntegerField(default=0)),
                ("refused_batches", models.BigIntegerField(default=0)),
                ("last_refusal", models.TextField(blank=True)),
                ("readings", models.JSONField(default=dict)),
                ("inventory_hash", models.CharField(blank=True, max_length=64)),
                (
                    "environment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="nodes",
                        to="fleet.environment",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Workload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(db_index=True, max_length=255)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("cgroup", "cgroup"),
                            ("systemd", "systemd service"),
                            ("container", "container"),
                            ("process", "process group"),
                            ("imported", "imported"),
                        ],
                        max_length=16,
                    ),
                ),
                ("environment_assumed", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("instance_count", models.PositiveIntegerField(default=0)),
                ("cpu_ask_cores", models.FloatField(null=True)),
                ("cpu_limit_cores", models.FloatField(null=True)),
                ("memory_ask_bytes", models.BigIntegerField(null=True)),
                ("memory_limit_bytes", models.BigIntegerField(null=True)),
                ("cpu_limit_mean_cores", models.FloatField(null=True)),
                ("memory_limit_mean_bytes", models.FloatField(null=True)),
                ("cpu_used_cores", models.FloatField(null=True)),
                ("memory_used_bytes", models.BigIntegerField(null=True)),
                ("revision", models.BigIntegerField(default=0)),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="workloads", to="fleet.environment"
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Instance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=255)),
                ("version", models.CharField(blank=True, max_length=255)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(db_index=True, null=True)),
                ("cpu_limit_cores", models.FloatField(null=True)),
                ("cpu_weight", models.IntegerField(null=True)),
                ("cpuset", models.TextField(blank=True)),
                ("memory_limit_bytes", models.BigIntegerField(null=True)),
                ("memory_protected_bytes", models.BigIntegerField(null=True)),
                (
                    "node",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="instances", to="fleet.node"
                    ),
                ),
                (
                    "workload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="instances", to="fleet.workload"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="workload",
            constraint=models.UniqueConstraint(fields=("environment", "name"), name="one_workload_per_name"),
        ),
        migrations.AddConstraint(
            model_name="instance",
            constraint=models.UniqueConstraint(fields=("node", "key"), name="one_instance_per_key"),
        ),
    ]
