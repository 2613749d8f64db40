"""Reading the kernel's control groups, version 1 and 2."""
