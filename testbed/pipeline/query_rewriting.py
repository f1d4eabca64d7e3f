"""A model's `query_terms` hook rewrites the queries that it scores, as that of `sdm` does."""

from typing import Any

from testbed.engine.corpus import Corpus
from testbed.models.interface import Weighting
from testbed.pipeline.batch import TopicBatch
from testbed.reader.terms import resolve_rewritten


def rewriting_of(model: Weighting) -> Any:
    """Return a value that is equal for models that choose the same terms, and None for those that choose none."""
    hook = model.parts.get("query_terms")
    return hook and (hook.__code__, model.values_for("query_terms"))


def with_terms_of(model: Weighting, corpus: Corpus, batch: TopicBatch) -> TopicBatch:
    """Give the queries the terms that this model chooses. Those that another one chose are first taken back."""
    if (rewriting := rewriting_of(model)) == batch.rewritten_by:
        return batch
    queries = plain = batch.queries
    if batch.rewritten_by:
        queries = plain = [old._replace(select=new.select) for old, new in zip(batch.plain_queries, plain, strict=True)]
    if rewriting:
        queries = [resolve_rewritten(corpus, query, model.rewrite_terms(query)) for query in plain]
    return batch._replace(queries=queries, rewritten_by=rewriting, plain_queries=plain)
