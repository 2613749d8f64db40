"""Talking to Nomad and reading its jobs. No Django."""
