"""Whoever keeps a task's limits: the kernel's own files, systemd or Docker."""
