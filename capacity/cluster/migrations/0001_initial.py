import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0002_nomad_and_rules"),
    ]

    operations = [
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("synced_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("scheduler", models.JSONField(null=True)),
                ("complete_at", models.DateTimeField(null=True)),
                ("revision", models.BigIntegerField(default=0)),
                ("leased_until", models.DateTimeField(null=True)),
                ("wanted_again", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Pool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                ("spec", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Client",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("nomad_id", models.CharField(max_length=64, unique=True)),
                ("name", models.TextField()),
                ("spec", models.JSONField()),
                ("modify_index", models.BigIntegerField(default=0)),
                ("status", models.CharField(default="ready", max_length=16)),
                ("cpu_cores", models.IntegerField(default=0)),
                ("memory_mib", models.BigIntegerField(default=0)),
                ("schedulable_memory_mib", models.BigIntegerField(default=0)),
                ("mhz_per_core", models.FloatField(null=True)),
                ("capped_mhz_per_core", models.FloatField(null=True)),
                (
                    "agent",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="client", to="fleet.node"
                    ),
                ),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="clients", to="fleet.environment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(max_length=255)),
                ("nomad_id", models.TextField()),
                ("type", models.CharField(max_length=16)),
                ("status", models.CharField(max_length=16)),
                ("version", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("spec", models.JSONField()),
                ("task_versions", models.JSONField(default=dict)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("namespace", "nomad_id"), name="one_job_per_id")],
            },
        ),
        migrations.CreateModel(
            name="Allocation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("nomad_id", models.CharField(max_length=64, unique=True)),
                ("group", models.TextField()),
                ("job_version", models.BigIntegerField()),
                ("status", models.CharField(max_length=16)),
                ("ended_at", models.DateTimeField(db_index=True, null=True)),
                ("resources", models.JSONField()),
                ("shared_resources", models.JSONField(default=dict)),
                ("states", models.JSONField(default=dict)),
                ("versions", models.JSONField(default=dict)),
                ("wanted", models.BooleanField(default=True)),
                ("modify_index", models.BigIntegerField(null=True)),
                (
                    "former_agent",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="fleet.node"
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="allocations",
                        to="cluster.client",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="allocations", to="cluster.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JobTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group", models.TextField()),
                ("name", models.TextField()),
                ("driver", models.TextField()),
                ("cpu_mhz", models.BigIntegerField()),
                ("cores", models.IntegerField()),
                ("memory_mib", models.BigIntegerField()),
                ("memory_max_mib", models.BigIntegerField()),
                ("mhz_per_core", models.FloatField(null=True)),
                ("oversubscribed", models.BooleanField(default=False)),
                ("declared", models.BooleanField(default=True)),
                ("phase", models.CharField(default="main", max_length=16)),
                ("cpu_hard_limit", models.BooleanField(default=False)),
                ("secrets_mib", models.BigIntegerField(default=0)),
                ("heap_bytes", models.BigIntegerField(null=True)),
                ("heap_follows_memory", models.BooleanField(default=False)),
                ("scaling_target_ratio", models.FloatField(null=True)),
                ("neighbours_memory_mib", models.BigIntegerField(default=0)),
                ("node_memory_mib", models.BigIntegerField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="cluster.job"
                    ),
                ),
                (
                    "workload",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="job_task", to="fleet.workload"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WaitingTrack",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("allocation", models.CharField(db_index=True, max_length=255)),
                ("received_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("blob", models.BinaryField()),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="fleet.environment"
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="fleet.node"),
                ),
            ],
        ),
    ]
