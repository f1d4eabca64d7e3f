"""Profiles become queries for the ordinary engine, on documents that training never saw."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus, field_names
from testbed.engine.options import NO_MEANS, OtherStatistics, Passages, Scoring
from testbed.errors import notes, some_of
from testbed.learning.routing.profiles import MEANS, Profiles
from testbed.machine.world import world
from testbed.models.compiler import compile_part, fingerprint_part, value_names
from testbed.models.interface import COMPILED_PARTS, OF_WHOLE_DOCUMENTS, Weighting
from testbed.query.tree import InField, Node, Query, plain
from testbed.strings import Strings


def absent_fields(profiles: Profiles, corpus: Corpus) -> set[str]:
    """Return the training fields that these documents lack. That is no mistake: a day's news may have no titles."""
    return set(profiles.fields) - set(field_names(corpus))


def _without(fields: set[str], node: Node) -> Node:
    """Replace each search in one of these fields by a term that matches nothing, because it has a space in it."""
    if isinstance(node, str) or not fields:
        return node
    if isinstance(node, InField) and node.field in fields:
        return f"absent {node}"
    return replace(node, parts=tuple(_without(fields, part) for part in node.parts))


def as_queries(profiles: Profiles, absent: set[str]) -> list[Query]:
    return [
        Query({plain(_without(absent, node)): weight for node, weight in terms.items()})
        for terms in (profile.terms for profile in profiles.values())
    ]


def note_silent_topics(profiles: Profiles) -> None:
    silent = [topic for topic, profile in profiles.items() if profile.threshold is None]
    if silent and world().rank == 0:
        notes.warning(
            f"No threshold for topics {some_of(silent)}: they rank, but deliver nothing until one is written in."
        )


def _statistics_read(model: Weighting, parts: Iterable[str]) -> set[str]:
    with world().local_section():
        values = value_names(model, None)
        return {name for part in parts if part in model.parts for name in compile_part(model, part, values).reads}


def needs_vocabulary(model: Weighting) -> bool:
    """Return whether a document's norm depends on the counts of all its terms, as the cosine of tf.idf weights does."""
    has_lengths = _statistics_read(model, COMPILED_PARTS) & {"doc.vector_length", "collection.mean_vector_length"}
    return bool(has_lengths and _statistics_read(model, ["weight"]) & {"term.cf", "term.df", "term.max_tf"})


def _missing_means(model: Weighting, parts: Collection[str], means: tuple[float, ...]) -> list[str]:
    used = _statistics_read(model, parts)
    if any("mean_length" in fingerprint_part(model, part).names for part in parts if part in model.parts):
        used.add("collection.mean_length")  # The compiler does not report this one, which is always at hand.
    return [name for name, mean in zip(MEANS, means, strict=True) if math.isnan(mean) and f"collection.{name}" in used]


def _passage_means(profiles: Profiles, scoring: Scoring, trained_passages: Passages | None) -> tuple[float, ...]:
    return (scoring.passages == trained_passages and profiles.passage_means) or NO_MEANS


def missing_statistics(profiles: Profiles, scoring: Scoring, trained_passages: Passages | None) -> list[str]:
    model = scoring.model
    passage_means = _passage_means(profiles, scoring, trained_passages) if scoring.passages else None
    whole = COMPILED_PARTS if passage_means is None else OF_WHOLE_DOCUMENTS
    missing = _missing_means(model, whole, profiles.collection[2:])
    if passage_means:
        others = set(COMPILED_PARTS).difference(whole)
        missing += [f"{name} of these passages" for name in _missing_means(model, others, passage_means)]
    if "field_frequency" in model.parts and profiles.field_means is None and not passage_means:
        missing.append("mean_field_lengths")
    if needs_vocabulary(model) and profiles.vocabulary is None:
        missing.append("vocabulary")
    return missing


def _rows_of(counts: Mapping[Any, tuple[float, ...]], keys: Iterable[Any]) -> np.ndarray:
    return np.array([counts.get(key, (0, 0, 0)) for key in keys], np.float64).reshape(-1, 3)


def training_statistics(
    profiles: Profiles, scoring: Scoring, trained_passages: Passages | None, absent: set[str]
) -> OtherStatistics:
    """Return the stored statistics, which make a document's score depend on the profile alone.

    Older profiles, or those trained for another model or other passages, may lack some. The documents at hand then
    supply them, since an invented value would put the scores on another scale than the thresholds.
    """
    model, missing = scoring.model, missing_statistics(profiles, scoring, trained_passages)
    if missing and world().rank == 0:
        notes.warning(
            f"{profiles.origin}: the model {model} needs the training collection's {' and '.join(missing)}. Without "
            "that, a document's score depends on the others that are ranked with it. "
            f"Train again with this model{' and these passages' * bool(scoring.passages)}."
        )
    counts = profiles.statistics
    if absent:
        counts = {_without(absent, node): row for node, row in counts.items()}

    def of_terms(terms: Strings) -> np.ndarray:
        return _rows_of(profiles.vocabulary or {}, terms.decode())

    return OtherStatistics(
        profiles.collection,
        partial(_rows_of, counts),
        profiles.field_means,
        None if "vocabulary" in missing else of_terms,
        _passage_means(profiles, scoring, trained_passages),
    )
