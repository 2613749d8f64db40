"""Nomad's scheduler, simulated. docs/simulator.md lists the rules."""

from capacity.packing.scheduler.placing import schedule
from capacity.packing.scheduler.scoring import scores

__all__ = ["schedule", "scores"]
