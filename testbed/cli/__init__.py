"""Options and printing, over the public Python API."""
