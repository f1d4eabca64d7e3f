"""A scaling study times the same work on several numbers of ranks, each in a job of its own."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbed.errors import UserError, count_noun, notes
from testbed.experiments.older_outputs import older_study_files
from testbed.experiments.scaling.launching import check_portable, launchers, rank_counts, run_job, usable_cores
from testbed.experiments.scaling.points import Point
from testbed.formats.outputs.drafts import scratch_folder
from testbed.formats.outputs.folder import OutputFolder
from testbed.inputs import PathLike, is_path

if TYPE_CHECKING:
    from testbed.experiments.scaling.study import Study

_PRIMER_BYTES = 50_000


def scale(
    index: Any = (),
    topics: Any = None,
    *,
    ranks: str | Iterable[int] | None = None,
    out: PathLike | None = None,
    sources: PathLike | Iterable[PathLike] = (),
    synthetic: str | float | None = None,
    seed: int = 0,
    repeats: int = 3,
    launcher: str | None = None,
    bandwidth: float = 10.0,
    format: str | None = None,
    memory: str | int = "1G",
    **settings: Any,
) -> "Study":
    """Time searching an index, or building and searching a collection. Other keywords are those of `Index.run`.

    >>> scale("partitions/news", "topics/51-100.txt", ranks=[1, 2, 4], out="runs/scaling", fields="desc,con")
    >>> scale(synthetic="500M", ranks=[1, 2])
    """
    from testbed.experiments.scaling.study import Study
    from testbed.experiments.scaling.synthetic import bytes_of, write_collection
    from testbed.formats.documents.reader import DocumentReader
    from testbed.formats.topics import read_topics
    from testbed.models.registry import find_model
    from testbed.pipeline.run_options import TOPIC_SETTINGS
    from testbed.pipeline.settings import build_pipeline, check_setting_keywords

    check_setting_keywords(scale, settings)
    commands = launchers(rank_counts(ranks), launcher)
    indexes, sources = _paths(getattr(index, "paths", index)), _paths(sources)
    _check_inputs(indexes, sources, synthetic is not None, topics, out)
    if repeats < 1 or not 0 < bandwidth < math.inf:
        raise UserError("--repeats and --bandwidth must be above zero")
    chosen, size = build_pipeline(settings).options, None if synthetic is None else bytes_of(synthetic)
    decoding: dict[str, Any] = {"encoding": chosen.encoding, "encoding_errors": chosen.encoding_errors}
    building = _analysis(indexes, chosen) | decoding | {"format": format, "memory": memory}
    settings = {name: value for name, value in settings.items() if name not in TOPIC_SETTINGS}
    # Mistakes are found now, and not after a long build.
    check_portable(settings)
    find_model(settings.get("model") or "bm25")
    if sources:
        DocumentReader(sources, format=format, decoding=chosen.decoding)
    if topics is not None:
        topics = read_topics(topics, **chosen.topic_options)

    if launcher is None and (load := os.getloadavg()[0]) > len(usable_cores()) / 2:
        notes.warning(f"This machine has been busy (load {load:.1f}). Other programs would distort the figures.")
    # The hosts of a cluster do not share /tmp, so the scratch folder is elsewhere.
    with scratch_folder(out or ".", "scale") as scratch:
        if size is not None:
            sources = [str(scratch / "synthetic")]
            own_topics = write_collection(scratch / "synthetic", size, seed)
            topics = topics or read_topics(own_topics, chosen.fields or "desc")
        if sources:
            write_collection(scratch / "primer", _PRIMER_BYTES)
        job = {"indexes": indexes, "sources": sources, "building": building, "topics": topics, "settings": settings}
        study = Study(_measure(job | {"scratch": str(scratch), "repeats": repeats}, commands), bandwidth)
    if out is not None:
        study.write(out)
    return study


def _paths(given: Any) -> list[str]:
    return [os.fspath(path) for path in ([given] if is_path(given) else given or ())]


def _check_inputs(indexes: list[str], sources: list[str], synthetic: bool, topics: Any, out: PathLike | None) -> None:
    from testbed.experiments.scaling.study import FILES

    if synthetic and (indexes or sources):
        raise UserError("--synthetic makes its own collection and index; give it no INDEX and no --source")
    if not (synthetic or sources or (indexes and topics is not None)):
        raise UserError("give an INDEX and --topics, a --source to build, or --synthetic 500M")
    if out is not None:
        OutputFolder(out, older_study_files).check(FILES)
        if inside := [path for path in sources if Path(out).resolve().is_relative_to(Path(path).resolve())]:
            raise UserError(f"--out {out} is within the source {inside[0]}; name a folder outside it")


def _analysis(indexes: list[str], settings: Any) -> dict[str, Any]:
    """Sources are built as the index was, if there is one."""
    from testbed.storage.manifest import read_manifest

    if not indexes:
        return {name: value for name in ("case", "stem") if (value := getattr(settings, name))}
    manifest, *_ = [read_manifest(Path(path)) for path in indexes]
    return manifest.analysis._asdict() | {"fields": manifest.fields, "store_text": manifest.store_text}


def _measure(job: dict[str, Any], commands: dict[int, list[str]]) -> list[Point]:
    """Under weak scaling each rank has the share that it has in the largest job, so that job is a point of both."""
    most, points = max(commands), []
    has_weak = bool(job["sources"]) and len(commands) > 1
    for count, command in commands.items():
        for scaling in ("strong", "weak")[: 1 + has_weak]:
            shares = count if scaling == "strong" else most
            # An index that was given cannot grow with the ranks.
            works = ["build"] if scaling == "weak" and job["indexes"] else ["build", "search", "search+write"]
            if scaling == "strong" or count < most:
                notes.info(f"Measuring {scaling} scaling on {count_noun(count, 'rank')}...")
                asked = job | {"shares": shares} | ({} if "search" in works else {"topics": None})
                answer = run_job(command, asked, Path(job["scratch"]))
            if answer["ranks"] != count:
                raise UserError(f"the launcher was to start {count} ranks, but MPI saw {answer['ranks']}; correct it")
            where = {name: answer[name] for name in ("ranks", "hosts", "oversubscribed", "startup")}
            timed = [(work, answer["works"][work]) for work in works if work in answer["works"]]
            points += [Point(work, scaling, share=1 / shares, **where, **figures) for work, figures in timed]
    return points
