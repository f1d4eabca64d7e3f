"""A run's record, which says how the run was made and lets it be made again."""

import os
from typing import Any

from testbed.api.fingerprints import digest_files, digest_value
from testbed.api.retrieval import Retrieval
from testbed.engine.ranking import Ranking
from testbed.formats.run import Run
from testbed.machine.world import world
from testbed.version import __version__


def _describe_topics(source: Any) -> str | dict[str, Any] | None:
    if isinstance(source, list | tuple):
        source = dict(enumerate(source, 1))
    if isinstance(source, dict):
        return dict(zip(map(str, source), source.values(), strict=True))
    return str(source) if isinstance(source, str | os.PathLike) else None


def make_record(retrieval: Retrieval, source: Any = None, topics: dict[str, str] | None = None) -> dict[str, Any]:
    """Describe a finished run, given its topics and their source if it had any. All ranks call this."""
    chosen = retrieval.settings
    settings = chosen._replace(model=retrieval.model_name, exclude_self=chosen.excludes_self(source)).recorded()
    fingerprints: dict[str, Any] = {"files": digest_files(settings)}
    if isinstance(source, str | os.PathLike):  # Other topics are in the record whole.
        fingerprints["topics"] = digest_value(topics)
    return {
        "version": __version__,
        "index": retrieval.snapshot.description,
        "topics": _describe_topics(source),
        "settings": settings,
        "fingerprints": fingerprints,
        "ranks": world().size,
        "seconds": retrieval.stopwatch.seconds,
        "bytes_sent": world().bytes_sent - retrieval.bytes_sent_before,
    }


def as_run(topics: list[str], ranking: Ranking, tag: str, record: dict[str, Any] | None = None) -> Run:
    return Run(topics, ranking.offsets, ranking.scores, ranking.docnos, tag, record)
