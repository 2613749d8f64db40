"""Environments, nodes, workloads and their instances."""
