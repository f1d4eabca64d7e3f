"""The Common Index File Format (Lin and others, SIGIR 2020) holds another engine's postings, docnos and lengths.

An import keeps the file's frequencies and lengths. Lucene rounds lengths, so the mean length of an import from Anserini
is a little below Anserini's own. A topic's text cannot reach terms that Lucene keeps whole and we split, such as `a_b`
and `www.example.com`, but a weighted topic can.

Each rank reads the whole file. Its postings wait in the index's folder, at 12 bytes each, and beyond --memory it holds
the file's terms and its own docnos.
"""
