from django.db import models
from django.utils import timezone

from capacity.fleet.models import Environment, Node, Workload
from capacity.protocol import MAX_NAME_LENGTH


class Upload(models.Model):
    """An agent's batch as it came, until compaction sorts it by workload."""

    node = models.ForeignKey(Node, models.CASCADE, db_index=False)
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    environment = models.ForeignKey(Environment, models.PROTECT, db_index=False)
    received_at = models.DateTimeField(default=timezone.now)
    blob = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["node", "key"], name="one_upload_per_key")]

    def __str__(self) -> str:
        return f"upload {self.key}"


class Series(models.Model):
    """The history of a workload, or of a node's own totals."""

    workload = models.OneToOneField(Workload, models.CASCADE, null=True, related_name="series")
    node = models.OneToOneField(Node, models.CASCADE, null=True, related_name="series")
    created_at = models.DateTimeField(default=timezone.now)
    # Whoever rewrites its days must find this as they read it.
    revision = models.BigIntegerField(default=0)
    last_sample_at = models.DateTimeField(null=True)  # the end of the latest sample that is summarised
    recent_peak_bytes = models.BigIntegerField(null=True)  # on that day

    class Meta:
        verbose_name_plural = "series"

    def __str__(self) -> str:
        return f"history of {self.workload or self.node}"


class Segment(models.Model):
    """Raw samples of one UTC day. Compaction adds small ones, and summarising merges them into one."""

    series = models.ForeignKey(Series, models.CASCADE, db_index=False)
    day = models.IntegerField(db_index=True)
    due_at = models.DateTimeField(null=True, db_index=True)  # null once it is merged and summarised
    blob = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["series", "day"])]

    def __str__(self) -> str:
        return f"samples of day {self.day}"


class Summary(models.Model):
    """A day's digest and chart, rebuilt from the raw samples until those expire and it is sealed.

    Samples that come for a sealed day get a summary of their own, so nothing is overwritten.
    """

    series = models.ForeignKey(Series, models.CASCADE, db_index=False)
    day = models.IntegerField(db_index=True)
    sealed = models.BooleanField()
    digest = models.BinaryField()
    chart = models.BinaryField()

    class Meta:
        verbose_name_plural = "summaries"
        indexes = [models.Index(fields=["series", "day"])]

    def __str__(self) -> str:
        return f"summary of day {self.day}"


class Shift(models.Model):
    """By how much a file was moved to end at the time of its first import."""

    content_hash = models.CharField(max_length=64, unique=True)
    seconds = models.BigIntegerField()

    def __str__(self) -> str:
        return f"shift by {self.seconds} s"


class ScrapedSpan(models.Model):
    """The time for which an instance has been read from Prometheus, and how its latest run stood at the end."""

    workload = models.ForeignKey(Workload, models.CASCADE)
    key = models.TextField(db_index=True)
    since = models.BigIntegerField()
    # The rest is a `capacity.prometheus.runs.Mark`.
    until = models.BigIntegerField()
    run_from = models.FloatField()
    started_at = models.BigIntegerField(null=True)
    seen_at = models.FloatField()
    cpu_seconds = models.FloatField(null=True)

    def __str__(self) -> str:
        return f"scraped history of {self.key}"
