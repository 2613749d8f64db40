"""Commands that work against a server's API. Django is imported only where one works without a server."""
