"""From a run's settings to the engine's."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from testbed.api.settings import Settings
from testbed.engine.corpus import Corpus
from testbed.engine.match.terms import term_statistics
from testbed.engine.options import OtherStatistics, PositionWeight, Proximity, Scoring
from testbed.errors import UserError
from testbed.formats.documents.fields import canonical, plain_name
from testbed.inputs import note_reads_of
from testbed.methods import choose, defaults_of, in_users_terms, load_function, parse_method, parse_pairs, typed_values
from testbed.models.position import POSITIONS
from testbed.models.registry import find_model
from testbed.reader.snapshot import Snapshot, paths_of

_PROXIMITIES = {
    "sentence": lambda weight=1.0: Proximity("sentence", weight),
    "paragraph": lambda weight=1.0: Proximity("paragraph", weight),
}


def _position(position: Any) -> PositionWeight:
    function, values = position, {}
    if isinstance(position, str):
        method = parse_method(position, "--position")
        if not method.file:
            return choose(position, POSITIONS, "--position")
        function = load_function(method.file, method.name)
        values = typed_values(method.values, defaults_of(function), method.name)

    def weight(paragraph: int) -> float:
        try:
            return float(function(paragraph, **values))
        except Exception as error:
            raise in_users_terms(
                error, getattr(getattr(function, "__code__", None), "co_filename", "--position")
            ) from None

    note_reads_of(weight.__code__)
    return weight


def _field_weights(weights: str | Mapping[str, float]) -> dict[str, float]:
    given = parse_pairs(weights, "--field-weights") if isinstance(weights, str) else weights
    numbers = typed_values(given, dict.fromkeys(given, 1.0), "--field-weights")
    if any(number < 0 for number in numbers.values()):
        raise UserError("--field-weights: a field's weight cannot be negative")
    return {canonical(plain_name(name)): number for name, number in numbers.items()}


def _statistics_from(source: Any, corpus: Corpus) -> OtherStatistics:
    snapshot = source.snapshot if hasattr(source, "snapshot") else Snapshot(paths_of(source))
    try:
        training = snapshot.corpus(corpus.analysis.case, corpus.analysis.stem)
        if not training.analysis.makes_terms_like(corpus.analysis):
            raise UserError(f"it was built with {snapshot.analysis} and cannot answer for {corpus.analysis}")
    except UserError as error:
        raise UserError(f"--idf-from {snapshot.paths[0]}: {error}") from None
    if not training.collection.words:
        raise UserError(f"--idf-from {snapshot.paths[0]}: that index is empty")
    # Lengths are still judged against the collection that is being searched.
    collection = training.collection._replace(mean_length=corpus.collection.mean_length)
    return OtherStatistics(collection, partial(term_statistics, training))


def scoring_for(settings: Settings, corpus: Corpus) -> Scoring:
    model = find_model(settings.model)
    if not model.fixed:
        for part in model.parts.values():
            note_reads_of(part.__code__)
    return Scoring(
        model,
        _position(settings.position) if settings.position else None,
        choose(settings.proximity, _PROXIMITIES, "--proximity")() if settings.proximity else None,
        bool(settings.doc_length),
        _field_weights(settings.field_weights) if settings.field_weights else {},
        settings.threshold,
        None if settings.idf_from is None else _statistics_from(settings.idf_from, corpus),
    )
