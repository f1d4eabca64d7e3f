"""This package finds the documents and the occurrences of query nodes on one rank."""
