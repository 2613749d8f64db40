"""Which nodes can go, and the moves that empty them. docs/plan-methods.md explains the search."""
