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
from testbed.reader.snapshot import Snapshot, paths_of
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
