"""What an index holds, as arrays. Under MPI every rank gets the whole answer, in docno order."""

from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.counting import term_statistics
from testbed.engine.matching import Matcher
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.query.analyzer import Analyzer
from testbed.query.tree import Node, Phrase


class TermPostings(NamedTuple):
    docnos: np.ndarray
    tf: np.ndarray


class Coordinates(NamedTuple):
    """One row an occurrence. Paragraph, sentence and word count from 1 through the document."""

    docno: np.ndarray
    field: np.ndarray
    paragraph: np.ndarray
    sentence: np.ndarray
    word: np.ndarray


def term_node(corpus: Corpus, text: str) -> Node:
    """A word, or several as a phrase. None is stopped."""
    terms = Analyzer(corpus.analysis, frozenset()).analyse([text]).terms
    if not terms:
        raise UserError(f"{text!r} has no word in it")
    return terms[0] if len(terms) == 1 else Phrase(tuple(terms))


def counts_by_term(corpus: Corpus, texts: list[str]) -> dict[str, dict[str, int]]:
    nodes = {text: term_node(corpus, text) for text in texts}
    distinct = list(dict.fromkeys(nodes.values()))
    counts = dict(zip(distinct, term_statistics(corpus, distinct).tolist(), strict=True)) if nodes else {}
    return {text: dict(zip(("cf", "df", "max_tf"), counts[node], strict=True)) for text, node in nodes.items()}


def in_docno_order(corpus: Corpus, documents: np.ndarray, columns: list[np.ndarray]) -> list[np.ndarray]:
    """All ranks' rows for live documents, with a column of docnos in front."""
    shard = corpus.shard
    with world().alone():
        mine = [column[shard.live[documents]] for column in (shard.docnos.fixed_width(documents), *columns)]
    docnos, *columns = map(np.concatenate, zip(*world().gather(mine), strict=True))
    order = np.argsort(docnos, kind="stable")
    return [np.array([docno.decode() for docno in docnos[order].tolist()], str), *(column[order] for column in columns)]


def postings(corpus: Corpus, node: Node) -> TermPostings:
    with world().alone():
        matcher = Matcher(corpus, [node])
        documents, tf = matcher.postings(node, matcher.everything)
    return TermPostings(*in_docno_order(corpus, documents, [tf.astype(np.int64)]))


def coordinates(corpus: Corpus, node: Node) -> Coordinates:
    with world().alone():
        matcher = Matcher(corpus, [node])
        occurrences = matcher.starts(node, matcher.everything)
        columns = corpus.layout.coordinates(occurrences)
    return Coordinates(*in_docno_order(corpus, occurrences >> 32, list(columns.values())))
