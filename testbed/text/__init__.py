"""This package finds words, sentences and paragraphs in text, and makes terms of the words."""
