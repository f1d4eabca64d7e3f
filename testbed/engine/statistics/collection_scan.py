"""A scan of every posting finds each document's distinct terms, maximum tf and vector length.

Terms are visited in sorted order, so a document's sum is the same whichever partition or rank holds it.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.arrays import Postings, first_of_each
from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.passages import PassageTable
from testbed.engine.options import TermCounts
from testbed.engine.statistics.counts import CF, DF, MAX_TF, decode_counts, seen_once, tally
from testbed.errors import UserError
from testbed.machine.parcels import ask
from testbed.machine.world import world
from testbed.models.calling import weigh
from testbed.models.compiler import Loop
from testbed.native.buffers import bytes_of, doubles_of, floats_of, ints_of
from testbed.native.jit import kernel
from testbed.native.structs import Instance, structs_of
from testbed.storage.string_owners import string_owners
from testbed.storage.strings import gather, union_of
from testbed.storage.weights import sum_runs, weight_of
from testbed.strings import Strings, offsets_of

_POSTINGS_AT_ONCE = 1 << 18


class PostingsChunk(NamedTuple):
    """Term first + i, counting through all segments' term lists, has postings offsets[i]:offsets[i + 1]."""

    first: int
    offsets: np.ndarray
    documents: np.ndarray
    frequencies: np.ndarray


def _merge_variants(postings: Postings, offsets: np.ndarray) -> tuple[Postings, np.ndarray]:
    keys = np.repeat(np.arange(len(offsets) - 1) << 32, np.diff(offsets)) | postings.documents
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(first_of_each(keys[order]))
    sums = sum_runs(postings.frequencies[order], np.append(firsts, len(keys)))
    return Postings(postings.documents[order[firsts]], sums), np.searchsorted(firsts, offsets)


def chunks(corpus: Corpus, passages: PassageTable | None = None) -> Iterator[PostingsChunk]:
    """Yield every posting of the shard. With `passages`, those take the place of the documents."""
    first = 0
    for terms, blocks in corpus.uninverted:
        yield from (PostingsChunk(first, *block.postings[1:]) for block in blocks)
        first += terms.size
    if corpus.uninverted:
        return
    for terms, cursors, starts in corpus.term_lists:
        corpus.shard.verify_lists(cursors)
        sizes = offsets_of(cursors["df"])[starts]
        cuts = {*np.searchsorted(sizes, np.arange(0, sizes[-1], _POSTINGS_AT_ONCE)).tolist(), terms.size}
        for low, high in pairwise(sorted(cuts)):
            part = cursors[starts[low] : starts[high]]
            if passages:
                postings, offsets = passages.each_list(part)
            else:
                postings, offsets = corpus.reader.each_list(
                    part, sizes[high] - sizes[low], DocRange(0, corpus.shard.size)
                )
            if not corpus.as_built:
                postings, offsets = _merge_variants(postings, offsets[starts[low : high + 1] - starts[low]])
            yield PostingsChunk(first + low, offsets, *postings)
        first += terms.size


@kernel
def _tally_documents(chunk: PostingsChunk, distinct: np.ndarray, max_tf: np.ndarray) -> None:
    for index in range(len(chunk.documents)):
        document = np.uint64(chunk.documents[index])
        distinct[document] += 1
        max_tf[document] = max(max_tf[document], chunk.frequencies[index])


def document_counts(corpus: Corpus, passages: PassageTable | None) -> dict[str, np.ndarray]:
    """Return the columns `distinct` and `max_tf`."""

    def scan() -> dict[str, np.ndarray]:
        columns = {name: np.zeros_like((passages or corpus.shard).lengths) for name in ("distinct", "max_tf")}
        with world().local_section():
            for chunk in chunks(corpus, passages):
                _tally_documents(chunk, *columns.values())
        return columns

    return corpus.remembered(("document counts", passages), scan)


@kernel
def tally_terms(chunk: PostingsChunk, live: np.ndarray, counts: np.ndarray, fractional: bool) -> None:
    documents, codes = ints_of(chunk.documents), ints_of(chunk.frequencies)
    for term in range(len(chunk.offsets) - 1):
        start, row = chunk.offsets[term], chunk.first + term
        found = tally(documents + start, codes + start, chunk.offsets[term + 1] - start, bytes_of(live), fractional)
        counts[row, CF], counts[row, DF], counts[row, MAX_TF] = found


def _totals(lists: list[Strings], counts: np.ndarray) -> tuple[Strings, np.ndarray, np.ndarray]:
    """Return the distinct terms of some sorted lists, their total counts, and each listed term's number among them."""
    terms, numbers = union_of(lists)
    totals = np.zeros((counts.shape[1], terms.size), np.int64)
    for column, total in enumerate(totals):
        (np.maximum if column == MAX_TF else np.add).at(total, numbers, counts[:, column])
    return terms, totals.T, numbers


def total_counts(corpus: Corpus, counts: np.ndarray) -> tuple[Strings, np.ndarray, np.ndarray]:
    """Return what `_totals` does for this rank's term lists, but with the counts of all ranks.

    One rank totals each term, so none holds the whole vocabulary.
    """

    def add_up(parcels: list[tuple[Strings, np.ndarray]]) -> np.ndarray:
        _, owned, places = _totals([terms for terms, _ in parcels], np.concatenate([rows for _, rows in parcels]))
        return owned[places]

    terms, totals, numbers = _totals([listed.terms for listed in corpus.term_lists], counts)
    if world().size > 1:
        totals = ask(string_owners(terms), lambda some: (gather(terms, some), totals[some]), add_up)
    return terms, totals, numbers


def traversed_counts(corpus: Corpus) -> np.ndarray:
    """Return this rank's (cf, df, max tf) for every term of its term lists, end to end."""
    counts = np.zeros((sum(listed.terms.size for listed in corpus.term_lists), 3), np.int64)
    for chunk in chunks(corpus):
        tally_terms(chunk, corpus.shard.live, counts, corpus.shard.is_fractional)
    return counts


def all_term_counts(corpus: Corpus) -> np.ndarray:
    """Return those counts for the whole collection."""

    def scan() -> np.ndarray:
        with world().local_section():
            counts = traversed_counts(corpus)
        _, totals, numbers = total_counts(corpus, counts)
        return decode_counts(totals[numbers], corpus.shard)

    return corpus.remembered("term counts", scan)


@kernel
def _add_squares(
    chunk: PostingsChunk,
    part: np.ndarray,
    rows: np.ndarray,
    terms: np.ndarray,
    scratch: np.ndarray,
    squares: np.ndarray,
) -> bool:
    """Return whether every weight was finite. `terms` has the counts of each term, or one row if they are not read."""
    documents, tf, weights, arguments = (
        ints_of(chunk.documents),
        floats_of(scratch[0]),
        floats_of(scratch[1]),
        structs_of(rows)[0],
    )
    for at in range(len(chunk.documents)):
        tf[at] = weight_of(ints_of(chunk.frequencies)[at])
    for term in range(len(terms)):
        start, end = chunk.offsets[term], chunk.offsets[term + 1 if term + 1 < len(terms) else -1]
        arguments.term = doubles_of(terms) + 3 * term
        if not weigh(structs_of(part)[0], arguments, documents + start, tf + start, end - start, weights + start):
            return False
    for at in range(len(chunk.documents)):
        doubles_of(squares)[documents[at]] += np.float64(weights[at]) * weights[at]
    return True


def _term_counts(corpus: Corpus, of_terms: TermCounts | None) -> np.ndarray:
    if of_terms is None:
        return all_term_counts(corpus)
    with world().local_section():
        rows = [np.zeros((0, 3), np.int64), *(of_terms(terms) for terms, *_ in corpus.uninverted or corpus.term_lists)]
    return seen_once(np.concatenate(rows))


def vector_lengths(
    corpus: Corpus,
    passages: PassageTable | None,
    model: tuple[Loop, Instance, Instance],
    of_terms: TermCounts | None,
    fail: Callable[[], UserError],
) -> np.ndarray:
    """Return the length of each document's vector of weights, which is the cosine norm."""
    loop, weight, rows = model
    counts = _term_counts(corpus, of_terms) if loop.reads & {"term.cf", "term.df", "term.max_tf"} else None
    squares = np.zeros(len((passages or corpus.shard).lengths))
    with world().local_section():
        for chunk in chunks(corpus, passages):
            terms = np.ones((1, 3)) if counts is None else counts[chunk.first : chunk.first + len(chunk.offsets) - 1]
            scratch = np.empty((2, len(chunk.documents)), np.float32)
            if not _add_squares(chunk, weight.array, rows.array, np.ascontiguousarray(terms, float), scratch, squares):
                raise fail()
    return np.sqrt(squares)
