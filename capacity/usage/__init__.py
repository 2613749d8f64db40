"""Reading usage files. No Django."""
