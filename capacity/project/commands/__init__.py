"""One module for each `trimtab` subcommand."""
