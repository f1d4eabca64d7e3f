"""A run may have been made with the judgments that score it. Its gain is no evidence, so it is not tested."""

import os
from collections.abc import Iterator
from typing import Any

from testbed.errors import UserError
from testbed.experiments.evaluation import Evaluator
from testbed.formats.qrels import load_qrels
from testbed.formats.run_record import read_record
from testbed.methods import parse_method

FEEDBACK_DOCS = 10  # This is every feedback method's default. Importing them would import Numba.


def has_seen_judgments(record: dict[str, Any], evaluator: Evaluator, residual_depth: int) -> bool:
    """The record names the judgments that were fed back or trained on. If they cannot be read, assume the worst."""
    try:
        for source, decoding in _sources(record, residual_depth, set()):
            seen = load_qrels(source, **decoding) if source is not None else None
            if seen is None or any(evaluator.is_judged(topic, docno) for topic in seen for docno in seen[topic]):
                return True
    except (UserError, ValueError):
        return True
    return False


def _sources(record: dict[str, Any], residual_depth: int, visited: set[str]) -> Iterator[tuple[Any, dict[str, Any]]]:
    for part in fused if isinstance(fused := record.get("fused"), list) else ():
        match part:
            case {"record": dict(own)}:
                yield from _sources(own, residual_depth, visited)
    for settings in _settings_of(record):
        decoding: dict[str, Any] = {
            name: settings[name] for name in ("encoding", "encoding_errors") if name in settings
        }
        if isinstance(trained_on := record.get("seen_judgments"), list):
            yield from ((_readable(source), decoding) for source in trained_on)
        # The residual collection leaves out all that a simulated user saw.
        if settings.get("judgments") is not None and not 0 < _feedback_depth(settings) <= residual_depth:
            yield _readable(settings["judgments"]), decoding
        if isinstance(earlier := settings.get("rerank"), str) and earlier not in visited:
            yield from _sources(read_record(earlier), residual_depth, visited | {earlier})


def _settings_of(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the settings of the run, or those of each of its folds."""
    folds = record.get("folds")
    for fold in folds if isinstance(folds, list) else [{"settings": {}}]:
        match record, fold:
            case {"settings": dict(shared)}, {"settings": dict(own)}:
                yield shared | own


def _readable(source: Any) -> Any:
    """A record is data, so it may not make us fetch a data set or wait on a pipe."""
    return source if isinstance(source, dict) or (isinstance(source, str) and os.path.isfile(source)) else None  # noqa: PTH113


def _feedback_depth(settings: dict[str, Any]) -> float:
    return float(parse_method(str(settings.get("feedback")), "--feedback").values.get("docs", FEEDBACK_DOCS))
