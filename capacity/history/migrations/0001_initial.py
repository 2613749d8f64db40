import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleet", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Shift",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content_hash", models.CharField(max_length=64, unique=True)),
                ("seconds", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="ScrapedSpan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(db_index=True)),
                ("since", models.BigIntegerField()),
                ("until", models.BigIntegerField()),
                ("run_from", models.FloatField()),
                ("started_at", models.BigIntegerField(null=True)),
                ("seen_at", models.FloatField()),
                ("cpu_seconds", models.FloatField(null=True)),
                ("workload", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="fleet.workload")),
            ],
        ),
        migrations.CreateModel(
            name="Series",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.BigIntegerField(default=0)),
                ("last_sample_at", models.DateTimeField(null=True)),
                ("recent_peak_bytes", models.BigIntegerField(null=True)),
                (
                    "node",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="series", to="fleet.node"
                    ),
                ),
                (
                    "workload",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="series",
                        to="fleet.workload",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "series",
            },
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.IntegerField(db_index=True)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("blob", models.BinaryField()),
                (
                    "series",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="history.series"),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["series", "day"], name="history_seg_series__fcd477_idx")],
            },
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.IntegerField(db_index=True)),
                ("sealed", models.BooleanField()),
                ("digest", models.BinaryField()),
                ("chart", models.BinaryField()),
                (
                    "series",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="history.series"),
                ),
            ],
            options={
                "verbose_name_plural": "summaries",
                "indexes": [models.Index(fields=["series", "day"], name="history_sum_series__f8ae72_idx")],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=255)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("blob", models.BinaryField()),
                (
                    "environment",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="fleet.environment"
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="fleet.node"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("node", "key"), name="one_upload_per_key")],
            },
        ),
    ]
