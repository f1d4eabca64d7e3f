"""The functions of a model are given these statistics."""

from collections import namedtuple
from functools import cache
from typing import Any, NamedTuple

import numpy as np


class Doc(NamedTuple):
    length: float  # This counts its words, stop words included.
    distinct: float  # This counts its different terms.
    max_tf: float  # This is the count of its commonest term.
    vector_length: float  # This is √(sum of its squared weights). Only norm and addend may read it.


@cache
def doc_type(values: tuple[str, ...]) -> Any:
    """Return a kind of Doc that also has these document values."""
    return namedtuple("Doc", Doc._fields + values, module=__name__) if values else Doc


class Term(NamedTuple):
    cf: float  # This counts its occurrences in the collection.
    df: float  # This counts the documents that hold it.
    max_tf: float  # This is its largest count in one document.


class Collection(NamedTuple):
    size: float  # This counts its documents.
    words: float
    mean_length: float
    mean_distinct: float = float("nan")
    mean_vector_length: float = float("nan")  # Only norm and addend may read it.


class Field(NamedTuple):
    weight: float  # This comes from --field-weights.
    mean_length: float  # This is the mean over all documents.
    length: float  # This is its length in this document.


class Place(NamedTuple):
    """This is where an occurrence stands. The first four are counted from 1 through its document."""

    word: int
    sentence: int
    paragraph: int
    field: int
    sentence_terms: int  # Its sentence has this many of the query's different words.
    paragraph_terms: int


class Matches(NamedTuple):
    """These are the occurrences of the query's words in one document, in order."""

    word: np.ndarray
    sentence: np.ndarray
    paragraph: np.ndarray
    field: np.ndarray
    term: np.ndarray  # It numbers the query's words from 0, and is an index into the rest.
    df: np.ndarray
    cf: np.ndarray
    weight: np.ndarray
    idf: np.ndarray  # This is ln(N / df).
    scratch: np.ndarray  # These are zeros at each call, and may be written.
