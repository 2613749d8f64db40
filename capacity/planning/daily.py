from django.db import models

from capacity.fleet.models import Environment


class DailyTotal(models.Model):
    """An environment's UTC day. All but the peaks of its asks can be made again from its summaries."""

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="+", db_index=False)
    day = models.IntegerField()
    # The highest that the inventory showed, which has Nomad's tasks whether or not an agent sees them.
    cpu_asked_cores = models.FloatField(null=True)
    memory_asked_bytes = models.FloatField(null=True)
    source = models.TextField(blank=True)  # tells the summaries that `blob` was made from
    blob = models.BinaryField(null=True)  # a `capacity.planning.day_sums.DaySums`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["environment", "day"], name="one_total_per_day")]

    def __str__(self) -> str:
        return f"totals of day {self.day}"
