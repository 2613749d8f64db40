"""Saved capacity plans, prices and forecasts."""
