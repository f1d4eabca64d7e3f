"""These functions give what an index holds as arrays. Under MPI every rank gets the whole answer, in docno order."""

from typing import Any, NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.checks import check_positions
from testbed.engine.match.matcher import Matcher
from testbed.engine.match.terms import term_statistics
from testbed.engine.statistics.counts import DF
from testbed.machine.world import world
from testbed.query.tree import IndexTerm, Node
from testbed.reader.terms import resolve_terms
from testbed.storage.strings import gather, merged_order, union_of
from testbed.storage.weights import plain_number
from testbed.strings import Strings, join_strings


class TermPostings(NamedTuple):
    docnos: np.ndarray
    tf: np.ndarray


class Coordinates(NamedTuple):
    """Each occurrence has a row. Paragraph, sentence and word count from 1 through the document."""

    docno: np.ndarray
    field: np.ndarray
    paragraph: np.ndarray
    sentence: np.ndarray
    word: np.ndarray


class Documents(NamedTuple):
    docnos: np.ndarray
    lengths: np.ndarray


class Vocabulary(NamedTuple):
    terms: np.ndarray  # These are sorted.
    cf: np.ndarray
    df: np.ndarray
    max_tf: np.ndarray


class Vector(NamedTuple):
    terms: np.ndarray  # These are sorted.
    tf: np.ndarray


class Vectors(NamedTuple):
    """Document i has terms[columns[offsets[i]:offsets[i + 1]]], with the counts at the same places of tf."""

    docnos: np.ndarray
    terms: np.ndarray  # These are sorted, and are only those that the documents have.
    offsets: np.ndarray
    columns: np.ndarray
    tf: np.ndarray

    def to_sparse(self) -> Any:
        """Return a SciPy CSR array with a row for each document."""
        from scipy.sparse import csr_array

        return csr_array((self.tf, self.columns, self.offsets), (len(self.docnos), len(self.terms)))


def term_node(corpus: Corpus, text: str) -> Node:
    return resolve_terms(corpus, [text])[0]


def counts_by_term(corpus: Corpus, texts: list[str]) -> dict[str, dict[str, float]]:
    resolved = zip(texts, resolve_terms(corpus, texts), strict=True)
    nodes = {str(text)[:]: node for text, node in resolved}  # A slice is a plain string, as JSON writers want.
    asked = list(dict.fromkeys(nodes.values()))
    counts = dict(zip(asked, term_statistics(corpus, asked).tolist(), strict=True)) if nodes else {}
    return {
        text: dict(zip(("cf", "df", "max_tf"), map(plain_number, counts[node]), strict=True))
        for text, node in nodes.items()
    }


def in_docno_order(corpus: Corpus, documents: np.ndarray, columns: list[np.ndarray]) -> list[np.ndarray]:
    """Return all ranks' rows for live documents, with a column of docnos in front."""
    shard = corpus.shard
    with world().local_section():
        live = shard.live[documents]
        mine = gather(shard.docnos, documents[live]), *(column[live] for column in columns)
    parts, *gathered = zip(*world().allgather(mine), strict=True)
    docnos = join_strings(parts)
    order = merged_order(docnos)
    return [docnos.take(order).to_array(str), *(np.concatenate(column)[order] for column in gathered)]


def _widen(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.result_type(counts, np.int64))


def postings(corpus: Corpus, node: Node) -> TermPostings:
    check_positions(corpus, [node])
    with world().local_section():
        matcher = Matcher(corpus, [node])
        documents, tf = matcher.postings(node, matcher.everything)
    return TermPostings(*in_docno_order(corpus, documents, [_widen(corpus.shard.decode(tf))]))


def coordinates(corpus: Corpus, node: Node) -> Coordinates:
    corpus.shard.require_positions("listing coordinates")
    with world().local_section():
        matcher = Matcher(corpus, [node])
        occurrences = matcher.starts(node, matcher.everything)
        columns = corpus.layout.coordinates(occurrences)
    return Coordinates(*in_docno_order(corpus, occurrences >> 32, list(columns.values())))


def documents(corpus: Corpus) -> Documents:
    shard = corpus.shard
    return Documents(*in_docno_order(corpus, np.arange(shard.size), [_widen(shard.decode(shard.lengths))]))


def _as_array(terms: Strings) -> np.ndarray:
    """Return an array of objects, since at a fixed width one long term would multiply its size."""
    return np.array([IndexTerm(term.decode()) for term in terms.tolist()], object)


def vocabulary(corpus: Corpus) -> Vocabulary:
    from testbed.engine.statistics.collection_scan import all_term_counts

    counts = all_term_counts(corpus)
    ranks = world().allgather(([listed.terms for listed in corpus.term_lists], counts))
    lists = [terms for parts, _ in ranks for terms in parts]
    terms, numbers = union_of(lists)
    totals = np.zeros((terms.size, 3), counts.dtype)
    totals[numbers] = np.concatenate([counts for _, counts in ranks])
    live = np.flatnonzero(totals[:, DF])
    cf, df, max_tf = totals[live].T
    return Vocabulary(_as_array(terms.take(live)), cf, df.astype(np.int64), max_tf)


def vectors(corpus: Corpus, docnos: list[str]) -> Vectors:
    from testbed.engine import vectors
    from testbed.reader.stored import require_numbers

    found = vectors.vectors(corpus, require_numbers(corpus, docnos))
    return Vectors(np.array(docnos, str), _as_array(found.terms), found.offsets, found.columns, _widen(found.counts))
