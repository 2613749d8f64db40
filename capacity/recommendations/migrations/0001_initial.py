import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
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
                            ("stopped", "Stopped"),
                            ("snoozed", "Snoozed"),
                            ("excluded", "Excluded"),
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
        migrations.CreateModel(
            name="WorkloadSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "startup_seconds",
                    models.PositiveIntegerField(
                        blank=True, null=True, validators=[django.core.validators.MaxValueValidator(3600)]
                    ),
                ),
                (
                    "cpu_floor_cores",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                (
                    "cpu_ceiling_cores",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                (
                    "memory_floor_bytes",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1048576),
                            django.core.validators.MaxValueValidator(1125899906842624),
                        ],
                    ),
                ),
                (
                    "memory_ceiling_bytes",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1048576),
                            django.core.validators.MaxValueValidator(1125899906842624),
                        ],
                    ),
                ),
                ("excluded", models.BooleanField(default=False)),
                ("snoozed_until", models.DateTimeField(blank=True, null=True)),
                (
                    "memory_ceiling_set_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "memory_floor_set_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workload",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="settings", to="fleet.workload"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "workload settings",
            },
        ),
    ]
