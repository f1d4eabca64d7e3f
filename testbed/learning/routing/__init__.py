"""Routing: standing queries learnt from judged documents. One module a method, and the profile format."""
