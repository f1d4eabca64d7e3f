"""These modules find groups of documents, store them, and search through their representatives."""
