"""Placement, node risk and forecasts. Pure: no Django, and nothing here moves a task."""
