"""Resizing by registering a new version of the Nomad job."""
