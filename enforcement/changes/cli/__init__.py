"""The approval workflow from a terminal, against a server's API. Nothing here imports Django."""
