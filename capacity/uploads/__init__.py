"""Usage files that arrive over HTTP, and are imported in the background."""
