"""Bytes to words, sentences and paragraphs; case, stems and stop lists."""
