"""TREC SGML and its kin. Kernels list the tags of each record, then write its text without them."""
