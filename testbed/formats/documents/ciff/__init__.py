"""The Common Index File Format (Lin and others, SIGIR 2020) holds another engine's postings, docnos and lengths."""
