"""An open index: its snapshot, its terms and its stored documents."""
