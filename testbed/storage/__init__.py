"""This package has the codecs, the partition file and the manifest, and builds and merges partitions.

An index of format 2 is a folder of these files. All numbers are little-endian.

    manifest.json   The fields of `Manifest` (manifest.py), and its own checksum, which is the index's identity.
    part-*.h5       One partition, in the container of container.py. A page is 16 KiB.
    part-*.deleted  One bit for each document of a partition, the first lowest. It is set if the document is deleted.
    part-*.vectors  The dense vectors of some consecutive documents (dense_vectors.py), in the same container.
    .embedding/     The checkpoints of an unfinished `embed`. They are no part of the index.
    writer.lock     The host and process of the writer, while there is one (lock.py).

A partition's table of contents also has its field names, its main field and its number of strata. Its documents are
sorted by their number of slots and then by docno, and are numbered as numbering.py says. Each module here gives the
byte layout of its datasets:

    docnos.py, lexicon.py       docnos and terms, both coded as in front_coding.py and followed by eight zeros
    postings.py, side_lists.py  postings
    positions.py, structure.py  positions, structure
    texts.py, values.py         stored text, and document values

- `lengths` has each document's exact length, in the smallest unsigned type.
- A sort key in the lexicon is a term's first eight bytes, as a big-endian number with the top bit flipped.
- The first gap of a list of postings counts from -1. If a partition has no side lists, its main field is -1.
- A value's name may end with a space and the style of its cells (formats/value_styles.py). `point`, `comma`, `day`
  and `month` have the cells that show that decimal mark, or that order of a date. `dotted` and `grouped` have 1.234 and
  1,234, read with a decimal point. `if_day` and `if_month` have the two readings of 1/5/2018. `short_year` has 0 for
  dates such as 03/04/05, which are never read.
- A partition without positions has an empty `positions`, no `structure` and no side lists.
- Term vectors are sorted by length. They have one more dataset, `sizes`, which is each document's number of terms.
  Their weights are coded as weights.py says.

Format 1 has no strata, bitmaps, side lists or values. Its documents are in docno order, its `structure` is not
compressed, its `lengths` are int32 and its pages are 64 KiB. format_1.py converts the rest as it is read, so one index
may have partitions of both formats. Its manifest has no `language`, `stemming` or `reading`, and the index therefore
keeps the rules of release 0.1.0. Any change to it writes a manifest of format 2.
"""
