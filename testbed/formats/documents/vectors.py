"""A document may be a term vector, as Anserini's are: {"id": "d1", "vector": {"##s": 12, "rain": 80}}.

A format gives a vector as one piece: a float64 for each weight, and then each term with a newline after it.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch, TermVectors
from testbed.formats.documents.report import MIXED
from testbed.formats.malformed import Malformed
from testbed.formats.term_weights import as_vector, plain_weights
from testbed.native.buffers import as_doubles, as_longs, bytes_of
from testbed.native.casts import float32
from testbed.native.jit import kernel

VECTOR = " (vector)"  # This is the name of such a piece's field.
_NEWLINE = ord("\n")
_LIGHTEST, _HEAVIEST, _LONGEST = limits.LEAST_WEIGHT, limits.GREATEST_WEIGHT, limits.GREATEST_LENGTH


class PackedVector(dict[str, int]):
    """This stands in a document for a vector whose piece is made already."""

    piece: bytes


def vector_piece(vector: Mapping[Any, Any], place: int) -> tuple[str, bytes]:
    if type(vector) is PackedVector:
        return VECTOR, vector.piece
    try:
        weights = plain_weights(vector)
        terms = "\n".join([*vector, ""]).encode()
    except TypeError:
        term = next(term for term in vector if not isinstance(term, str))
        raise Malformed(place, f"the term {term!r:.60} must be a string.") from None
    except UnicodeEncodeError:
        raise Malformed(place, "a term of this vector has half of a surrogate pair, which is no character.") from None
    except ValueError as error:
        raise Malformed(place, f"{error}.") from None
    if terms.count(b"\n") != len(vector) or b"\0" in terms or "" in vector:
        raise Malformed(place, describe_bad_term(next(term for term in vector if not term or {"\n", "\0"} & {*term})))
    return VECTOR, struct.pack(f"<q{len(weights)}d", len(weights), *weights) + terms


def convert_cells(rows: Iterable[dict[Any, Any]], keys: list[str]) -> Iterator[dict[Any, Any]]:
    """Yield the rows of Parquet or of a frame, with the cells under these keys as JSON would have them."""
    for place, row in enumerate(rows):
        try:
            yield row | {key: as_vector(row[key]) for key in keys} if keys else row
        except UserError as error:
            raise Malformed(place, str(error)) from None


def describe_bad_term(term: str) -> str:
    return f"the term {term[:60]!r} cannot be indexed. A term has one or more characters, and no newline or NUL."


@kernel
def _unpack(pieces: np.ndarray, out: TermVectors, failed: np.ndarray) -> int:
    """Return how many weights are not zero. At one that is out of range, note it and return ~its document."""
    text, count = bytes_of(out.text), 0
    for document in range(len(pieces)):
        size, weights = as_longs(text + pieces[document, 0])[0], as_doubles(text + (pieces[document, 0] + 8))
        at, first, length = pieces[document, 0] + 8 + 8 * size, count, 0.0
        for index in range(size):
            start, weight = at, weights[index]
            while text[at] != _NEWLINE:
                at += 1
            if weight != 0 and not _LIGHTEST <= weight <= _HEAVIEST:
                failed[0], failed[1], failed[2] = start, at, weight
                return ~document
            out.starts[count], out.ends[count], out.weights[count] = start, at, weight
            length, count, at = length + float32(weight), count + (weight != 0), at + 1
        out.sizes[document], out.lengths[document] = count - first, length
    return count


def describe_bad_weight(term: str, weight: float) -> str:
    remedy = "Scale the weights" if 0 < weight < np.inf else "Leave such terms out"
    limit = f"A weight is 0, or from {_LIGHTEST:g} to {_HEAVIEST:,}"
    return f"the term {term[:60]!r} has the weight {weight:g}. {limit}. {remedy}."


def starts_with_vector(batch: DocumentBatch) -> bool:
    first = batch.pieces[: batch.first_piece[1], 2].tolist()
    return batch.vectors is not None or any(batch.fields[field] == VECTOR for field in first)


def take_vectors(batch: DocumentBatch, wanted: bool) -> DocumentBatch:
    """Return the batch with vectors in place of their pieces. Every document has one if they are `wanted`, or none."""
    if batch.vectors is None and (wanted or VECTOR in batch.fields):
        is_vector = batch.pieces[:, 2] == (batch.fields.index(VECTOR) if VECTOR in batch.fields else -1)
        counts = np.diff(np.append(0, is_vector.cumsum())[batch.first_piece])
        if counts.max() > 1:
            raise Malformed(batch.places[counts.argmax()], "this document has two term vectors. Keep one of them.")
        if (odd := counts != wanted).any():
            raise Malformed(batch.places[odd.argmax()], _describe_mixture(wanted))
        batch = batch.with_pieces(~is_vector)._replace(vectors=_vectors_of(batch, batch.pieces[is_vector]))
    if batch.vectors and not wanted:
        raise Malformed(batch.places[0], _describe_mixture(wanted))
    if batch.vectors and (long := batch.vectors.lengths >= _LONGEST).any():
        problem = f"this document's weights add up to more than the limit of {_LONGEST - 1:,}. Scale them down."
        raise Malformed(batch.places[long.argmax()], problem)
    return batch


def _describe_mixture(wanted: bool) -> str:
    if wanted:
        return f'this document has no term vector, such as "vector": {{"rain": 2}}. {MIXED}, and this one has vectors.'
    return f"this document is a term vector. {MIXED}, and this one has text. To index only text, build with --fields."


def _vectors_of(batch: DocumentBatch, pieces: np.ndarray) -> TermVectors:
    most, count, failed = int((pieces[:, 1] - pieces[:, 0]).sum()) // 10, len(pieces), np.zeros(3)
    starts, ends = np.empty((2, most), np.int32)
    weights, lengths = np.empty(most, np.float32), np.empty(count, np.float32)
    room = TermVectors(batch.text, starts, ends, weights, np.empty(count, np.int64), lengths)
    if (kept := _unpack(pieces, room, failed)) < 0:
        term = batch.text[int(failed[0]) : int(failed[1])].tobytes().decode()
        raise Malformed(batch.places[~kept], describe_bad_weight(term, failed[2]))
    return room._replace(starts=starts[:kept], ends=ends[:kept], weights=weights[:kept].copy())
