"""This package compiles and caches kernels, and has the machine instructions that they share."""
