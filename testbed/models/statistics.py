"""What the functions of a model are shown."""

from collections import namedtuple
from functools import cache
from typing import Any, NamedTuple

import numpy as np


class Doc(NamedTuple):
    length: float  # words, stop words included
    distinct: float  # different terms
    max_tf: float  # occurrences of its commonest term
    vector_length: float  # the root of the sum of its squared weights; for the norm and addend hooks


@cache
def doc_type(values: tuple[str, ...]) -> Any:
    """Return a kind of Doc that also has these document values."""
    return namedtuple("Doc", Doc._fields + values, module=__name__) if values else Doc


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
    idf: np.ndarray  # log(N / df)
    scratch: np.ndarray  # These are zeros at each call, and may be written.
