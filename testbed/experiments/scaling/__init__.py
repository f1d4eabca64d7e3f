"""A scaling study times the same work on several numbers of ranks, each in a job of its own."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbed.errors import UserError, count_noun, notes
from testbed.experiments.older_outputs import older_study_files
from testbed.experiments.scaling.launching import check_portable, launchers, rank_counts, run_job
from testbed.experiments.scaling.points import WORKS, Counts, Point
from testbed.formats.outputs.drafts import scratch_folder
from testbed.formats.outputs.folder import OutputFolder
from testbed.inputs import PathLike, is_path
from testbed.machine.cores import usable_cores
from testbed.methods import unknown

if TYPE_CHECKING:
    from testbed.experiments.scaling.study import Study

_PRIMER_BYTES = 50_000
_NOTHING_GIVEN = "give an INDEX and --topics, a --source to build, or --synthetic 500M"
_GRID = "b=0.3,0.5,0.7,0.9"
_OF_SOURCES = {"build", "route", "add"}  # These works read the sources.


def scale(
    index: Any = (),
    topics: Any = None,
    *,
    ranks: str | Iterable[int] | None = None,
    out: PathLike | None = None,
    sources: PathLike | Iterable[PathLike] = (),
    synthetic: str | float | None = None,
    seed: int = 0,
    works: str | Iterable[str] | None = None,
    scaling: str | None = None,
    qrels: Any = None,
    method: str | None = None,
    cluster_count: int | None = None,
    passes: int | None = None,
    grid: Any = None,
    repeats: int = 3,
    launcher: str | None = None,
    bandwidth: float = 10.0,
    latency: float = 2.0,
    format: str | None = None,
    memory: str | int = "1G",
    **settings: Any,
) -> "Study":
    """Time and count some works on an index or on a collection. Other keywords are those of `Index.run`.

    >>> scale("partitions/news", "topics/51-100.txt", ranks=[1, 2, 4], out="runs/scaling", fields="desc,con")
    >>> scale(synthetic="500M", ranks=[1, 2], works="search,train,route", preset="best")
    """
    from testbed.experiments.scaling.study import Study
    from testbed.experiments.scaling.synthetic import bytes_of, write_collection, write_vectors
    from testbed.experiments.sweep.grid import read_grid
    from testbed.formats.documents.reader import DocumentReader
    from testbed.formats.qrels import load_qrels
    from testbed.formats.topics import read_topics
    from testbed.models.registry import find_model
    from testbed.pipeline.run_options import TOPIC_SETTINGS
    from testbed.pipeline.settings import build_pipeline, check_setting_keywords

    check_setting_keywords(scale, settings)
    commands = launchers(rank_counts(ranks), launcher)
    indexes, sources = _paths(getattr(index, "paths", index)), _paths(sources)
    _check_inputs(indexes, sources, synthetic is not None, out)
    is_made_up = synthetic is not None
    works = _choose_works(works, bool(sources) or is_made_up, topics is not None or is_made_up, qrels)
    if scaling not in (None, "strong", "weak"):
        raise UserError(f"--scaling is strong or weak, not {scaling!r}")
    if scaling == "weak" and not (is_made_up or (sources and (not indexes or _OF_SOURCES.intersection(works)))):
        raise UserError("weak scaling builds a collection for each job, so give --source or --synthetic and no INDEX")
    if not 0 <= latency < math.inf:
        raise UserError("--latency must be a number of microseconds from 0 up")
    if repeats < 1 or not 0 < bandwidth < math.inf:
        raise UserError("--repeats and --bandwidth must be above zero")
    pipeline = build_pipeline(settings)
    chosen, size = pipeline.options, None if synthetic is None else bytes_of(synthetic)
    decoding: dict[str, Any] = {"encoding": chosen.encoding, "encoding_errors": chosen.encoding_errors}
    analysis, reading = _analysis(indexes, chosen), decoding | {"format": format, "memory": memory}
    settings = {name: value for name, value in settings.items() if name not in TOPIC_SETTINGS}
    # Mistakes are found now, and not after a long build.
    check_portable(settings | {"grid": (grid := read_grid(grid or _GRID))})
    find_model(settings.get("model") or "bm25")
    clustering = {"clusters": cluster_count, "passes": passes}
    _check_works(works, method, clustering, grid, settings, memory)
    if sources:
        DocumentReader(sources, format=format, decoding=chosen.decoding)
    if topics is not None:
        topics = read_topics(topics, **chosen.topic_options)
    if qrels is not None:
        qrels = load_qrels(qrels, chosen.decoding)

    if launcher is None and (load := os.getloadavg()[0]) > len(usable_cores()) / 2:
        notes.warning(f"This machine has been busy (load {load:.1f}). Other programs would distort the figures.")
    # The hosts of a cluster do not share /tmp, so the scratch folder is elsewhere.
    with scratch_folder(out or ".", "scale") as scratch:
        if size is not None:
            notes.info(f"Generating {size / 1e6:,.0f} MB of text...")
            sources = [str(scratch / "synthetic")]
            own_topics = write_collection(scratch / "synthetic", size, seed)
            topics = topics or read_topics(own_topics, chosen.fields or "desc")
        embeds = is_made_up and any(stage.uses_vectors for stage in pipeline.stages)
        if embeds:
            write_vectors(scratch, scratch / "synthetic", len(topics), seed)
            settings = settings | {"topic_vectors": scratch / "topics.npy"}
        if sources:
            write_collection(scratch / "primer", _PRIMER_BYTES * max(commands))  # Every rank must load the kernels.
        job = {"indexes": indexes, "sources": sources, "topics": topics, "settings": settings, "works": works}
        job |= {"reading": reading, "building": analysis | reading, "embeds": embeds, "scratch": str(scratch)}
        job |= {"qrels": qrels, "method": method, "grid": grid, "clustering": clustering, "repeats": repeats}
        study = Study(_measure(job, commands, scaling), bandwidth, latency)
    if out is not None:
        study.write(out)
    return study


def _paths(given: Any) -> list[str]:
    return [os.fspath(path) for path in ([given] if is_path(given) else given or ())]


def _check_inputs(indexes: list[str], sources: list[str], synthetic: bool, out: PathLike | None) -> None:
    from testbed.experiments.scaling.study import FILES

    if synthetic and (indexes or sources):
        raise UserError("--synthetic makes its own collection and index; give it no INDEX and no --source")
    if not (synthetic or sources or indexes):
        raise UserError(_NOTHING_GIVEN)
    if out is not None:
        OutputFolder(out, older_study_files).check(FILES)
        if inside := [path for path in sources if Path(out).resolve().is_relative_to(Path(path).resolve())]:
            raise UserError(f"--out {out} is within the source {inside[0]}; name a folder outside it")


def _choose_works(asked: Any, has_sources: bool, has_topics: bool, qrels: Any) -> list[str]:
    """By default, build and search what there is, and study routing too if there are judgments."""
    needs = {
        "--source or --synthetic": (_OF_SOURCES, has_sources),
        "--topics": ({"search", "search+write", "train", "route", "sweep"}, has_topics),
    }
    lacking = {work: option for option, (works, is_given) in needs.items() for work in works if not is_given}
    if asked is None:
        usual = ["build", "search", "search+write", *["train", "route"] * (qrels is not None)]
        if not (asked := [work for work in usual if work not in lacking]):
            raise UserError(_NOTHING_GIVEN)
    asked = asked.replace(",", " ").split() if isinstance(asked, str) else list(asked)
    for work in asked or [""]:
        if work not in WORKS:
            raise unknown("--works", work, WORKS)
        if work in lacking:
            raise UserError(f"--works {work} needs {lacking[work]}")
    return [work for work in WORKS if work in asked]


def _check_works(
    works: list[str], method: Any, clustering: dict[str, Any], grid: Any, settings: dict[str, Any], memory: Any
) -> None:
    from testbed.api.clustering import check_options
    from testbed.api.training import choose_method
    from testbed.experiments.sweep.grid import points_of
    from testbed.experiments.sweep.points import options_at_each
    from testbed.pipeline.settings import SERIES, build_pipeline
    from testbed.storage.building import budget_of

    budget_of(memory)
    check_options(clustering)
    if method is not None:
        choose_method(method)
    for keywords in options_at_each(points_of(grid), settings) if "sweep" in works else ():
        build_pipeline(keywords, SERIES)


def _analysis(indexes: list[str], settings: Any) -> dict[str, Any]:
    """Sources are built as the index was, if there is one."""
    from testbed.storage.manifest import read_manifest

    if not indexes:
        return {name: value for name in ("case", "stem") if (value := getattr(settings, name))}
    manifest, *_ = [read_manifest(Path(path)) for path in indexes]
    return manifest.analysis._asdict() | {"fields": manifest.fields, "store_text": manifest.store_text}


def _measure(job: dict[str, Any], commands: dict[int, list[str]], only: str | None) -> list[Point]:
    """Under weak scaling each rank has the share that it has in the largest job, so that job is a point of both."""
    most, points = max(commands), []
    # An index that was given cannot grow with the ranks.
    weak = [work for work in job["works"] if work in _OF_SOURCES or not job["indexes"]]
    scalings = {"strong": job["works"], "weak": weak if job["sources"] and (only or len(commands) > 1) else []}
    scalings = {scaling: works for scaling, works in scalings.items() if works and only in (None, scaling)}
    jobs, started = (len(commands) - 1) * len(scalings) + 1, 0
    for count, command in commands.items():
        for number, (scaling, works) in enumerate(scalings.items()):
            shares = count if scaling == "strong" else most
            if not number or count < most:
                started += 1
                notes.info(f"Measuring {scaling} scaling on {count_noun(count, 'rank')} ({started} of {jobs})...")
                answer = run_job(command, job | {"shares": shares, "works": works}, Path(job["scratch"]))
                times = ", ".join(f"{work} {answer['works'][work]['seconds']:.3f} s" for work in works)
                notes.info(f"  {times}{', with more ranks than cores' * answer['oversubscribed']}")
            if answer["ranks"] != count:
                raise UserError(f"the launcher was to start {count} ranks, but MPI saw {answer['ranks']}; correct it")
            where = {name: answer[name] for name in ("ranks", "hosts", "oversubscribed", "startup")}
            for work in works:
                figures = answer["works"][work]
                counts = {name: [Counts(*own) for own in figures[name]] for name in ("counts", "timed_counts")}
                points.append(Point(work, scaling, share=1 / shares, **where, **figures | counts))
    return points
