"""Commands that work against a server's API. Nothing here imports Django."""
