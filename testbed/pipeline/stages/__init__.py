"""Each module declares one stage. It imports NumPy and Numba only in `prepare`, so that `--help` is quick."""
