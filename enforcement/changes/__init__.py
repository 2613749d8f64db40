"""Requests to alter an ask, with their approval and rollout."""
