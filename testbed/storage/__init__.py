"""This package has the codecs, the partition file and the manifest, and builds and merges partitions."""
