"""Compiling and caching kernels, and the machine instructions that they share."""
