"""This package defines the query tree, and reads text into one."""
