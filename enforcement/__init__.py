"""Making approved changes so."""
