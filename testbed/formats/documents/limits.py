"""Input is refused past these sizes, which are far above what collections hold."""

LARGEST_RECORD = 256 << 20  # This counts bytes after decompression.
LONGEST_DOCNO = 1024  # This counts bytes.
MOST_FIELDS = 4096  # This counts distinct names.
MOST_TAGS = 1 << 22  # One record may have this many.
OFFSET_BITS = 40  # A document's place is its file's number, followed by this many bits of offset.
MOST_FILES = 1 << 63 - OFFSET_BITS
