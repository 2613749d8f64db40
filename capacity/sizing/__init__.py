"""From samples to digests to advice. Pure numpy, no Django."""
