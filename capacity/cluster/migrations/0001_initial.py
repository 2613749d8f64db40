import django.db.models.deletion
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
                ("name", models.CharField(max_length=255)),
                ("spec", models.JSONField()),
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
                ("nomad_id", models.CharField(max_length=255)),
                ("type", models.CharField(max_length=16)),
                ("status", models.CharField(max_length=16)),
                ("version", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("spec", models.JSONField()),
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
                ("group", models.CharField(max_length=255)),
                ("job_version", models.BigIntegerField()),
                ("status", models.CharField(max_length=16)),
                ("ended_at", models.DateTimeField(null=True)),
                ("resources", models.JSONField()),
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
                ("group", models.CharField(max_length=255)),
                ("name", models.CharField(max_length=255)),
                ("driver", models.CharField(max_length=255)),
                ("cpu_mhz", models.BigIntegerField()),
                ("cores", models.IntegerField()),
                ("memory_mib", models.BigIntegerField()),
                ("memory_max_mib", models.BigIntegerField()),
                ("mhz_per_core", models.FloatField(null=True)),
                ("oversubscribed", models.BooleanField(default=False)),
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
    ]
