"""What a weighting function is shown. All are floats."""

from typing import NamedTuple


class Doc(NamedTuple):
    length: float  # words, stop words included
    distinct: float  # different terms
    max_tf: float  # occurrences of its commonest term
    vector_length: float  # the root of the sum of its squared weights; for the norm and addend hooks


class Term(NamedTuple):
    cf: float  # occurrences in the collection
    df: float  # documents that hold it
    max_tf: float  # its largest count in one document


class Collection(NamedTuple):
    size: float  # documents
    words: float
    mean_length: float
    mean_distinct: float = float("nan")
    mean_vector_length: float = float("nan")  # for the norm and addend hooks


class Field(NamedTuple):
    weight: float  # from --field-weights
    mean_length: float  # over all documents
    length: float  # in this document
