"""The current advice for each workload."""
