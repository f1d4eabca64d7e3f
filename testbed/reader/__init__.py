"""This package opens an index, and reads its terms and its stored documents."""
