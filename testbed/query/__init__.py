"""The query tree, and how text becomes one."""
