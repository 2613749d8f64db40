from django.conf import settings
from django.db import models

from capacity.protocol import MAX_NAME_LENGTH


class State(models.TextChoices):
    RECEIVING = "receiving"
    WAITING = "waiting"
    READING = "reading"
    IMPORTING = "importing"
    DONE = "done"
    FAILED = "failed"


QUEUED = (State.WAITING, State.READING, State.IMPORTING)
FINISHED = (State.DONE, State.FAILED)


class Upload(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    size_bytes = models.BigIntegerField()
    uploader = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    ending_now = models.BooleanField(default=False)
    columns = models.TextField(blank=True)
    mhz_per_core = models.FloatField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    state = models.CharField(max_length=16, choices=State, default=State.RECEIVING, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)  # also tells the lease's holder from earlier ones
    leased_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    workloads = models.PositiveIntegerField(null=True, help_text="In the file. `null` until it has been read.")
    workloads_imported = models.PositiveIntegerField(default=0)
    rows_imported = models.BigIntegerField(null=True, help_text="`null` until it is done.")
    rows_left_out = models.BigIntegerField(null=True, help_text="From before the days that history keeps.")
    notes = models.JSONField(default=list)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_open(self) -> bool:
        return self.state not in FINISHED

    @property
    def tone(self) -> str:
        return "progress" if self.is_open else "good" if self.state == State.DONE else "danger"


class Piece(models.Model):
    """Of a file that is not imported yet. The database is all that the web server and the workers share."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces")
    data = models.BinaryField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"piece of {self.upload}"
