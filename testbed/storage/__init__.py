"""Codecs, the partition file, the manifest and building."""
