"""A run may have been made with the judgments that score it. Its gain is no evidence, so it is not tested."""

import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

from testbed.errors import UserError
from testbed.experiments.evaluation import Evaluator
from testbed.formats.files import Decoding
from testbed.formats.qrels import load_qrels
from testbed.formats.run_record import read_record
from testbed.methods import parse_method

FEEDBACK_DOCS = 10  # This is every feedback method's default. Importing them would import Numba.


def has_seen_judgments(record: dict[str, Any], evaluator: Evaluator, residual_depth: int) -> bool:
    """Return whether the run was made with the evaluator's judgments, or with any that cannot be read."""
    try:
        for source, decoding in _sources(record, residual_depth, set()):
            seen = load_qrels(source, decoding) if source is not None else None
            if seen is None or any(evaluator.is_judged(topic, docno) for topic in seen for docno in seen[topic]):
                return True
    except (UserError, ValueError):
        return True
    return False


def _sources(record: dict[str, Any], residual_depth: int, visited: set[str]) -> Iterator[tuple[Any, Decoding]]:
    for part in fused if isinstance(fused := record.get("fused"), list) else ():
        match part:
            case {"record": dict(own)}:
                yield from _sources(own, residual_depth, visited)
    for settings in _settings_of(record):
        decoding = Decoding.of(settings)
        if isinstance(trained_on := record.get("seen_judgments"), list):
            yield from ((_readable(source), decoding) for source in trained_on)
        parts = _with_stages(settings)
        fed_back = [part["judgments"] for part in parts if part.get("judgments") is not None]
        # The residual collection leaves out all that a simulated user saw.
        if fed_back and not _feedback_depth(parts) <= residual_depth:
            yield from ((_readable(source), decoding) for source in fed_back)
        for part in parts:
            if isinstance(earlier := part.get("rerank"), str) and earlier not in visited:
                yield from _sources(read_record(earlier), residual_depth, visited | {earlier})


def _with_stages(settings: dict[str, Any]) -> list[Mapping[str, Any]]:
    """Return the settings, and the options of each stage that they list. Most runs list none, and skip the import."""
    if not (settings.get("stage") or settings.get("stages")):
        return [settings]
    from testbed.pipeline.settings import flat_settings

    return list(flat_settings(settings))


def _settings_of(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the settings of the run, or those of each of its folds."""
    folds = record.get("folds")
    for fold in folds if isinstance(folds, list) else [{"settings": {}}]:
        match record, fold:
            case {"settings": dict(shared)}, {"settings": dict(own)}:
                yield shared | own


def _readable(source: Any) -> Any:
    """Return the source if it is safe to read. A record must not make us fetch a data set or wait on a pipe."""
    return source if isinstance(source, dict) or (isinstance(source, str) and os.path.isfile(source)) else None  # noqa: PTH113


def _feedback_depth(parts: list[Mapping[str, Any]]) -> float:
    """Return how many results a simulated user saw. With docs=0, or a default in a user's file, it may be any."""
    methods = [parse_method(str(part["feedback"]), "--feedback") for part in parts if part.get("feedback")]
    depths = [float(method.values.get("docs", 0 if method.file else FEEDBACK_DOCS)) or math.inf for method in methods]
    return max(depths, default=FEEDBACK_DOCS)
