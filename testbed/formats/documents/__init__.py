"""Users' document files, read into batches. `reader.py` is the way in; each format has a module."""
