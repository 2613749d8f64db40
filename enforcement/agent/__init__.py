"""Runs on nodes. Needs the standard library and psutil only."""
