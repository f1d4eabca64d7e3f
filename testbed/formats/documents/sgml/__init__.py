"""Kernels read TREC SGML and its kin. They list the tags of each record, then write its text without them."""
