"""Groups of documents: finding them, their file, and retrieval through their representatives."""
