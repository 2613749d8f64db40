"""What Nomad holds, kept in step by Celery."""
