"""Users' files: documents, topics, qrels and runs."""
