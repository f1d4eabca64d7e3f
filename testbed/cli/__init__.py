"""The commands add options and printing to the Python API. Each has a module of its name."""
