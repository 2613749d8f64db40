"""Carrying out the server's orders. Nothing else in the agent changes a limit."""
