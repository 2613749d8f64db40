"""Recommendations as a table, JSON, CSV and HCL."""
