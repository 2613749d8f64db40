from django.core.management import call_command
from django.utils import timezone

from capacity.accounts.models import SignInLink
from capacity.project.celery import app


@app.task
def forget_expired() -> None:
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    call_command("clearsessions")
