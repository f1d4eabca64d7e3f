"""The options of a Retrieve stage become those of the engine."""

import inspect
import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import term_statistics
from testbed.engine.options import OtherStatistics, Passages, PositionWeight, Proximity, Scoring
from testbed.errors import UserError, locate_errors
from testbed.formats.documents.fields import canonical, plain_name
from testbed.inputs import note_reads_of
from testbed.methods import choose, convert_values, defaults_of, parse_method, parse_pairs
from testbed.models.interface import Weighting
from testbed.models.position import POSITIONS
from testbed.models.statistics import Place
from testbed.pipeline.batch import LISTED_PER_RESULT, TopicBatch
from testbed.pipeline.stage import EVERY
from testbed.query.tree import Listed, Query, walk
from testbed.reader.snapshot import Snapshot, paths_of
from testbed.reader.terms import resolve_rewritten
from testbed.user_code import explain_errors, file_of, load_function

_LONGEST_WINDOW, _MOST_OVERLAP = 1_000_000, 100
_PROXIMITIES = {
    "sentence": lambda weight=1.0: Proximity("sentence", weight),
    "paragraph": lambda weight=1.0: Proximity("paragraph", weight),
}


def _window(size: int = 150, step: float = math.nan) -> Passages:
    """By default a window overlaps the next by half."""
    step = math.ceil(size / 2) if math.isnan(step) else step
    if size % 1 or step % 1:
        raise UserError("--passages window: size and step are whole numbers of words")
    if not 1 <= step <= size <= _LONGEST_WINDOW or size > _MOST_OVERLAP * step:
        raise UserError(
            f"--passages window: size is 1 to {_LONGEST_WINDOW:,} words, and step is size/{_MOST_OVERLAP} to size"
        )
    return Passages("window", size, int(step))


_PASSAGES = {"sentence": lambda: Passages("sentence"), "paragraph": lambda: Passages("paragraph"), "window": _window}


def find_passages(text: str | None) -> Passages | None:
    return choose(text, _PASSAGES, "--passages")() if text else None


def _position(position: Any) -> PositionWeight:
    function, values = position, {}
    if isinstance(position, str):
        method = parse_method(position, "--position")
        if not method.file:
            hook = choose(position, POSITIONS, "--position")
            return lambda paragraph: hook(Place(0, 0, paragraph, 0, 0, 0), None)
        function = load_function(method.file, method.name)
        values = convert_values(method.values, defaults_of(function), method.name)
    if inspect.isfunction(function) and function.__code__.co_argcount - len(function.__defaults__ or ()) > 1:
        raise UserError(
            f"--position: {function.__name__} must take only a paragraph's number. Make a function of (place, doc) "
            "a model's hook, with @model.occurrence."
        )

    def weight(paragraph: int) -> float:
        with explain_errors(file_of(function)):
            return float(function(paragraph, **values))

    note_reads_of(weight.__code__)
    return weight


def _field_weights(weights: str | Mapping[str, float]) -> dict[str, float]:
    given = parse_pairs(weights, "--field-weights") if isinstance(weights, str) else weights
    numbers = convert_values(given, dict.fromkeys(given, 1.0), "--field-weights")
    if any(number < 0 for number in numbers.values()):
        raise UserError("--field-weights: a field's weight cannot be negative")
    return {canonical(plain_name(name)): number for name, number in numbers.items()}


def _statistics_from(source: Any, corpus: Corpus) -> OtherStatistics:
    snapshot = source.snapshot if hasattr(source, "snapshot") else Snapshot(paths_of(source))
    with locate_errors(f"--idf-from {snapshot.paths[0]}"):
        training = snapshot.corpus(corpus.analysis.case, corpus.analysis.stem)
        if not training.analysis.makes_terms_like(corpus.analysis):
            raise UserError(f"it was built with {snapshot.analysis} and cannot answer for {corpus.analysis}")
    if not training.collection.words:
        raise UserError(f"--idf-from {snapshot.paths[0]}: that index is empty")
    # Lengths are still judged against the collection that is being searched.
    collection = training.collection._replace(mean_length=math.nan)
    return OtherStatistics(collection, partial(term_statistics, training))


def make_scoring(stage: Any, model: Weighting, corpus: Corpus) -> Scoring:
    return Scoring(
        model,
        _position(stage.position) if stage.position else None,
        choose(stage.proximity, _PROXIMITIES, "--proximity")() if stage.proximity else None,
        bool(stage.doc_length),
        _field_weights(stage.field_weights) if stage.field_weights else {},
        stage.threshold,
        None if stage.idf_from is None else _statistics_from(stage.idf_from, corpus),
        passages=find_passages(stage.passages),
    )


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


def listed_counts(query: Query) -> list[int]:
    """Return the size of each list of documents that the query is restricted to."""
    return [] if query.select is None else [part.count for part in walk(query.select) if isinstance(part, Listed)]


def search_costs(corpus: Corpus, queries: list[Query], depth: int) -> int | list[int]:
    """Return the memory that a search takes for each query, or for all alike, measured in results."""
    most = min(depth, int(corpus.collection.size) + 1)
    if all(query.select is None for query in queries):
        return most
    lists = map(listed_counts, queries)
    return [min([most, *counts * (depth >= EVERY)]) + sum(counts) // LISTED_PER_RESULT for counts in lists]


def most_results(corpus: Corpus, queries: list[Query], depth: int) -> int:
    """Return the depth, or else the most results that any of the queries can have if that is fewer."""
    size = int(corpus.collection.size)
    return max(min(depth, max((min(listed_counts(query), default=size) for query in queries), default=0)), 1)
