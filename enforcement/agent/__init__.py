"""Runs on nodes. Python 3.10 and later, with the standard library and psutil only."""

VERSION = "0.2.0"
