"""Kernels read TREC SGML and its kin. They list the tags of each record, then write its text without them.

- A tag opens a field if it is closed within its record, is inside no other field, and does not stand in the middle of a
  line. Titles, bookkeeping and the tags in --fields open theirs at any depth. HTML's tags and <F> never do.
- Any other tag becomes a space, except that <P> and its like become a blank line, and <br> a line break.
- After <DOCHDR> or <html> a record is HTML, so <head> is no title and only tags end paragraphs.
- `a < b`, `AT&T`, an unknown <IBM> that is never closed and an unclosed <!-- are prose. No markup outlives its record.
"""
