"""This package reads users' documents, topics, qrels and runs, and writes every output."""
