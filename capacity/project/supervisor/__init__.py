"""Runs a whole site on one machine, for `trimtab up` and `trimtab demo`. The entry is `serve.serve`."""
