"""Routing learns standing queries from judged documents. Each method has a module."""
