"""Times the test-bed beside PISA, bm25s and tantivy: `python -m scripts.bench --help`."""
