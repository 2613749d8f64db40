"""A simulated fleet, fed through the real history, sizing and agent protocol."""
