"""Users give dense vectors as a NumPy file or an array with a row for each, and docnos to go with the rows."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from testbed.errors import UserError, count_noun, some_of
from testbed.formats.files import Decoding, decode_blocks, open_bytes, read_blocks
from testbed.formats.ids import identifiers, topic_id
from testbed.inputs import is_path

LARGEST = 1e15  # No product of vectors of such numbers overflows a float32.
_BLOCK = 1 << 16
_SPACE = re.compile(r"[\0- ]")
_ZIP_FAULTS = BadZipFile, EOFError, zlib.error
_FAULTS = ValueError, TypeError, OSError, OverflowError, SyntaxError, RuntimeError, TokenError, *_ZIP_FAULTS


def name_of(source: Any, keyword: str) -> str:
    return str(source) if is_path(source) else keyword


def _load(path: Any, what: str, fits: Callable[[np.ndarray], bool], remedy: str) -> np.ndarray:
    """Map an .npy file, or read the one array of an .npz file that fits. Nothing is unpickled."""
    with open_bytes(path):  # This notes the input, and explains a file that cannot be read.
        is_archive = str(path).lower().endswith(".npz")
    try:
        if not is_archive:
            return np.asarray(np.lib.format.open_memmap(path, "r"))
        found = {}
        with np.lib.npyio.NpzFile(path, allow_pickle=False) as archive:
            for key in archive.files:
                with suppress(ValueError):  # It holds Python objects.
                    if isinstance(array := archive[key], np.ndarray) and fits(array):
                        found[key] = array
    except _FAULTS as error:
        raise UserError(f"{path} is not a whole NumPy array of {what} ({error!s:.80}). {remedy}") from None
    if len(found) != 1:
        listed = f" ({some_of(found)})" if found else ""
        raise UserError(f"{path} has {count_noun(len(found), 'array')} that could be the {what}{listed}. {remedy}")
    return found.popitem()[1]


def open_vectors(source: Any, name: str) -> np.ndarray:
    """Return a table of numbers. An .npy file is mapped, so only the rows that are used are read."""
    remedy = "Save one table of numbers with a row for each vector, by numpy.save and without compression."
    if is_path(source):
        array = _load(source, "vectors", lambda one: one.ndim == 2 and one.dtype.kind in "fiu", remedy)
    else:
        remedy = "Give a table of numbers with a row for each vector."
        try:
            array = np.asarray(source)
            array = np.asarray(array.tolist()) if array.dtype == object else array  # A frame's column holds arrays.
        except _FAULTS as error:
            raise UserError(f"{name} is not an array of vectors ({error!s:.80}). {remedy}") from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu" or not array.shape[-1]:
        raise UserError(f"{name} has the shape {array.shape} and the type {array.dtype}. {remedy}")
    return np.atleast_2d(array)


def read_rows(array: np.ndarray, rows: np.ndarray, name: str) -> np.ndarray:
    """Return some rows as float32."""
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(array[rows], np.float32)
    if len(wrong := np.flatnonzero(~(np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) <= LARGEST))):
        raise UserError(f"{name}: row {rows[wrong].min()}, counted from 0, has a NaN or a number beyond ±{LARGEST:g}")
    return vectors


def read_topic_vectors(source: Any, topics: list[str]) -> np.ndarray:
    """Return a row for each topic, from a table in the topics' order or from {topic: vector}."""
    name = name_of(source, "topic_vectors")
    if isinstance(source, Mapping):
        by_id = {topic_id(topic): vector for topic, vector in source.items()}
        if absent := [topic for topic in topics if topic not in by_id]:
            raise UserError(f"{name} has no vector for topic {some_of(absent)}")
        source = [by_id[topic] for topic in topics]
    array = open_vectors(source, name)
    if len(array) != len(topics):
        counts = count_noun(len(array), "vector"), count_noun(len(topics), "topic")
        raise UserError(f"{name} has {counts[0]} for {counts[1]}. Give a row for each topic, in the topics' order.")
    return read_rows(array, np.arange(len(array)), name)


def to_unit_length(vectors: np.ndarray) -> np.ndarray:
    """Divide each row by its length, in an order that does not depend on the other rows. Zero stays zero."""
    lengths = np.sqrt(np.square(vectors, dtype=np.float64, order="C").sum(axis=1, keepdims=True))
    return np.divide(vectors, lengths, np.zeros(vectors.shape, np.float32), where=lengths > 0, casting="same_kind")


def _lines(path: Any, decoding: Decoding) -> Iterator[str]:
    """Blank lines at the end are no docnos. Any other would put the rows out of step."""
    number = blank = 0
    for text in decode_blocks(read_blocks(path), path, decoding):
        for line in text.removesuffix("\n").split("\n") if text else ():
            number, docno = number + 1, line.removeprefix("\ufeff").strip(" \t")
            if not docno:
                blank = blank or number
            elif blank or _SPACE.search(docno):
                raise UserError(f"{path}:{blank or number}: each line must be one docno, in the order of the vectors")
            else:
                yield docno


def docno_blocks(source: Any, decoding: Decoding) -> Iterator[list[str]]:
    """Yield the docnos of a list, a NumPy file or a file that has one on each line, some at a time."""
    name = name_of(source, "docnos")
    if name.lower().endswith((".npy", ".npz")):
        remedy = "Save one list, as in numpy.save(FILE, list(docnos))."
        source = _load(source, "docnos", lambda one: one.ndim == 1 and one.dtype.kind in "USiu", remedy)
    if isinstance(source, set | frozenset) or getattr(source, "ndim", 1) != 1:
        raise UserError(f"{name} must be one list of docnos, in the order of the vectors, and not a set or a table")
    docnos = _lines(source, decoding) if is_path(source) else iter(source)
    while block := list(islice(docnos, _BLOCK)):
        yield identifiers(block, lambda _: name)
