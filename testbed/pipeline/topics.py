"""Topics enter a pipeline as texts or as weighted terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, locate_errors
from testbed.formats.ids import are_plain
from testbed.formats.topics import read_topics_and_ids
from testbed.formats.vector_arrays import read_topic_vectors
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.run_options import RunOptions
from testbed.query.tree import Node, NodeLabel, Query
from testbed.reader.terms import resolve_terms

Weights = dict[str, float]
_TEXT = frozenset([str])


def _read(source: Any, options: RunOptions) -> tuple[list[str], list[str], Any, Any]:
    are_texts = type(source) is dict and _TEXT.issuperset(map(type, source.values()))
    if are_texts and options.fields is None and not options.renumber and are_plain(source):  # There is nothing to read.
        return (topics := list(source)), list(source.values()), None, topics
    texts, written_ids, vectors = read_topics_and_ids(source, **options.topic_options)
    return list(texts), list(texts.values()), vectors, written_ids


def read_batch(source: Any, options: RunOptions) -> TopicBatch:
    """Return all the topics of a file, a mapping, a list or a frame. All ranks call this."""
    stopwatch = Stopwatch()
    topics, texts, weights, written_ids = world().on_root(lambda: _read(source, options))
    batch = with_given_vectors(TopicBatch(topics, texts, weights, written_ids, stopwatch), options)
    stopwatch.lap("read")
    return batch


def with_given_vectors(batch: TopicBatch, options: RunOptions) -> TopicBatch:
    if options.topic_vectors is None:
        return batch
    return batch._replace(vectors=world().on_root(lambda: read_topic_vectors(options.topic_vectors, batch.topics)))


def _exact_terms(terms: Weights) -> dict[Node, float]:
    """A slice of a string is a plain one, which the engine looks up most quickly."""
    return {term.node if type(term) is NodeLabel else term[:]: weight for term, weight in terms.items() if weight}


def weighted_queries(corpus: Corpus, queries: list[Query], weights: Sequence[Weights | None]) -> list[Query]:
    """Give queries these terms, or with None leave them theirs. In an index of text, a non-term is read as words."""
    if corpus.analysis.is_exact or corpus.shard.is_weighted:
        pairs = zip(queries, weights, strict=True)
        return [query if terms is None else query._replace(terms=_exact_terms(terms)) for query, terms in pairs]
    given = [term for terms in weights for term in terms or ()]
    with locate_errors("the index holds text, so weighted terms are read as words"):
        nodes, changed = iter(resolve_terms(corpus, given, ())), []
    for query, terms in zip(queries, weights, strict=True):
        resolved: dict[Node, float] = {}
        for weight, node in zip((terms or {}).values(), nodes, strict=False):
            resolved[node] = resolved.get(node, 0.0) + weight
        changed.append(query if terms is None else query._replace(terms=resolved))
    return changed


def own_documents(corpus: Corpus, batch: TopicBatch) -> np.ndarray:
    """Return the number of the document that has each topic's id, or -1 if there is none."""
    if batch.written_ids is None:
        raise UserError("--exclude-self compares each topic's id with the docnos, and these topics have no ids")
    return numbers_of(corpus, [str(written).strip() for written in batch.written_ids])
