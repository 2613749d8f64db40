from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("changes", "0003_carry_old_values")]

    operations = [
        migrations.RemoveField("change", "memory_limits_before"),
        migrations.RemoveField("step", "memory_before_bytes"),
        migrations.RemoveField("step", "memory_read_back_bytes"),
    ]
