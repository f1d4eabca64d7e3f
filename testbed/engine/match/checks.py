"""A query that the collection cannot answer is refused before any list is read."""

from collections.abc import Iterable

import numpy as np

from testbed.engine.corpus import Corpus, check_fields
from testbed.engine.match.matcher import AFTER_ANY_TEXT
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.query.tree import (
    InField,
    InLead,
    Node,
    Operator,
    Phrase,
    Query,
    SameUnit,
    Synonyms,
    Truncation,
    Window,
    walk,
)

MOST_EXPANDED = 100_000  # One truncated word may stand for this many terms.


def _check_expansions(corpus: Corpus, prefixes: list[str]) -> None:
    ranks, starts = world(), [prefix.encode() for prefix in prefixes]
    with ranks.local_section():
        ranges = corpus.term_ranges(starts, [start + AFTER_ANY_TEXT for start in starts])
    counts = ranks.sum(sum((ends - firsts for _, firsts, ends in ranges), np.zeros(len(starts), np.int64)))
    # Partitions share most of their terms, so only the terms themselves can tell.
    for number in np.flatnonzero(counts > MOST_EXPANDED).tolist():
        terms: set[bytes] = set()
        for listed, firsts, ends in ranges:
            if len(terms) <= MOST_EXPANDED:
                terms.update(listed.terms.between(firsts[number], ends[number]).tolist())
        terms = ranks.reduce(terms, lambda some, more: some if len(some) > MOST_EXPANDED else some | more)
        if len(terms) > MOST_EXPANDED:
            raise UserError(f"{prefixes[number]}* stands for more than {MOST_EXPANDED:,} terms. Type more of the word.")


def check_positions(corpus: Corpus, nodes: Iterable[Node]) -> None:
    """Refuse an operator that needs positions, if the index has none."""
    for part in () if corpus.shard.has_positions else (part for node in nodes for part in walk(node)):
        has_operators = isinstance(part, Synonyms) and not all(isinstance(inner, str) for inner in part.parts)
        if isinstance(part, Phrase | Window | SameUnit | InField | InLead) or has_operators:
            corpus.shard.require_positions(f"searching for {str(part)[:80]}")


def check_operators(corpus: Corpus, operators: Iterable[Node]) -> None:
    parts = [part for node in operators for part in walk(node)]
    check_positions(corpus, parts)
    check_fields(corpus, (part.field for part in parts if isinstance(part, InField)))
    if prefixes := list(dict.fromkeys(part.prefix for part in parts if isinstance(part, Truncation))):
        _check_expansions(corpus, prefixes)


def check_queries(corpus: Corpus, queries: list[Query]) -> None:
    nodes = (node for query in queries for node in (*query.terms, query.select))
    check_operators(corpus, (node for node in nodes if isinstance(node, Operator)))
