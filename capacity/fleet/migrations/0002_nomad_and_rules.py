import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fleet", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="instance",
            name="label",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="node",
            name="order_format",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AlterField(
            model_name="workload",
            name="kind",
            field=models.CharField(
                choices=[
                    ("cgroup", "cgroup"),
                    ("systemd", "systemd service"),
                    ("container", "container"),
                    ("process", "process group"),
                    ("nomad", "Nomad task"),
                    ("imported", "imported"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="EnvironmentRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("pool", models.CharField(blank=True, max_length=255)),
                ("node_class", models.CharField(blank=True, max_length=255)),
                ("datacenter", models.CharField(blank=True, max_length=255)),
                ("label", models.CharField(blank=True, max_length=255)),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rules", to="fleet.environment"
                    ),
                ),
            ],
            options={
                "ordering": ["position", "id"],
            },
        ),
    ]
