import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recommendation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.BigIntegerField()),
                ("computed_at", models.DateTimeField()),
                (
                    "maturity",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("provisional", "Provisional"), ("ready", "Ready")],
                        max_length=16,
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("under", "Needs more"),
                            ("over", "Asks too much"),
                            ("right", "Right-sized"),
                            ("undeclared", "No ask"),
                            ("waiting", "Learning"),
                        ],
                        max_length=16,
                    ),
                ),
                ("history_seconds", models.BigIntegerField()),
                ("cpu_cores", models.FloatField(null=True)),
                ("cpu_limit_cores", models.FloatField(null=True)),
                ("memory_bytes", models.BigIntegerField(null=True)),
                ("memory_max_bytes", models.BigIntegerField(null=True)),
                ("memory_peak_bytes", models.BigIntegerField(null=True)),
                ("startup", models.JSONField(null=True)),
                ("findings", models.JSONField(default=dict)),
                ("reasons", models.JSONField(default=dict)),
                (
                    "workload",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="recommendation", to="fleet.workload"
                    ),
                ),
            ],
        ),
    ]
