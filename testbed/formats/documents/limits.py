"""Sizes past which input is refused, far above what collections hold."""

LARGEST_RECORD = 256 << 20  # bytes, after decompression
LONGEST_DOCNO = 1024  # bytes
MOST_FIELDS = 4096  # distinct names
MOST_TAGS = 1 << 22  # in one record
OFFSET_BITS = 40  # a document's place is its file's number above its offset in that file
MOST_FILES = 1 << 63 - OFFSET_BITS
