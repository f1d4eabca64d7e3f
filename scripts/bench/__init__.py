"""Times the test-bed beside PISA, bm25s, bm25q, tantivy and Lucene: `python -m scripts.bench --help`."""
