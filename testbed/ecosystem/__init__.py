"""This package connects the test-bed to PyTerrier, and to the engines that read CIFF."""
