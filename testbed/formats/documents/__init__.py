"""Users' documents are read into batches. `reader.py` is the way in, and each format has a module."""
