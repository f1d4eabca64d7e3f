"""Other tools of the field: PyTerrier, and the engines that read CIFF."""
