"""Input is refused past these sizes, which are far above what collections hold."""

LARGEST_RECORD = 256 << 20  # This counts bytes after decompression.
LONGEST_DOCNO = 1024  # This counts bytes.
MOST_FIELDS = 4096  # This counts distinct names.
MOST_TAGS = 1 << 22  # One record may have this many.
LEAST_WEIGHT, GREATEST_WEIGHT = 1e-28, 1 << 24  # A float32 holds every whole number up to the greatest.
GREATEST_LENGTH = 1 << 28  # A term vector's weights add up to less than this.
OFFSET_BITS = 40  # A document's place is its file's number, followed by this many bits of offset.
MOST_FILES = 1 << 63 - OFFSET_BITS
