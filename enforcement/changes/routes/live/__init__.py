"""Changes with no restart, made by agents."""
