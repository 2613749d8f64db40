"""Hands out the agent. `launcher`, `install` and `unit` travel with it, and keep to what it needs."""
