"""Applying routing profiles to an index or to new documents. Under MPI, all ranks make the same calls."""

import os
import shlex
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from testbed.api.fingerprints import digest_files
from testbed.api.records import as_run, make_record
from testbed.api.retrieval import Retrieval
from testbed.api.settings import PROFILES, Settings, settings_from, with_defaults
from testbed.errors import UserError, notes, some_of
from testbed.formats.files import Decoding, PathLike
from testbed.formats.outputs.drafts import scratch_folder
from testbed.formats.run import Run
from testbed.inputs import job
from testbed.keywords import checked
from testbed.learning.routing import applying, profile_reader
from testbed.learning.routing.profiles import Profiles, is_code
from testbed.learning.routing.respelling import respell_profiles
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.methods import IN_PYTHON
from testbed.query.tree import Query, spell
from testbed.reader.snapshot import Snapshot
from testbed.storage.manifest import Manifest
from testbed.text.analysis import Analysis
from testbed.text.stemmers import installed_stemming


@checked
def read_profiles(path: PathLike, *, encoding: str = "utf-8", encoding_errors: str = "strict") -> Profiles:
    """Read what `Profiles.write` wrote, whether or not it has been edited."""
    return world().on_root(lambda: profile_reader.read(path, Decoding(encoding, encoding_errors)))


def _load(profiles: Any, settings: Settings) -> Profiles:
    if isinstance(profiles, Profiles):
        return profiles
    if not isinstance(profiles, str | os.PathLike):
        raise UserError("profiles are the name of a file, or what `Index.train` returns")
    return read_profiles(profiles, encoding=settings.encoding, encoding_errors=settings.encoding_errors)


def _settings_for(profiles: Profiles, settings: Settings, options: Mapping[str, Any]) -> Settings:
    """Take from the profiles what the user's options leave open. Code runs only if the user has named it."""
    for name in ("model", "position"):
        stored = profiles.scoring.get(name) or ""
        if options.get(name) is None and name not in profiles.own_code and is_code(stored):
            remedy = f"--{name} {shlex.quote(stored)}" if ".py" in stored else f"the function, as {name}="
            raise UserError(
                f"{profiles.origin}: the {name} is a user's own code, which profiles may not start. "
                f"If you trust it, give {remedy}"
            )
    analysis = {"case": profiles.analysis.case, "stem": profiles.analysis.stem}
    settings = with_defaults(settings, options, profiles.scoring | analysis | profiles.own_code)
    asked = profiles.analysis._replace(case=str(settings.case), stem=str(settings.stem))
    if asked != profiles.analysis:
        raise UserError(f"{profiles.origin}: the terms were made with {profiles.analysis}; train again for {asked}")
    return settings


def _spell_for(profiles: Profiles, analysis: Analysis) -> Profiles:
    """Return the profiles with terms that an index of this analysis has."""
    alike = analysis.makes_terms_like(profiles.analysis)
    if profiles.analysis.legacy and not analysis.legacy:
        if not alike and world().rank == 0:
            notes.warning(
                f"{profiles.origin}: release 0.1.0 made the terms, before folding followed the language. "
                "They are folded now, but some stems may differ from the index's; train again to be sure."
            )
        return respell_profiles(profiles, analysis)
    if not alike:
        raise UserError(f"{profiles.origin}: the terms were made with {profiles.analysis}; train again for {analysis}")
    return profiles


def _prepare(snapshot: Snapshot, profiles: Profiles, settings: Settings) -> tuple[Retrieval, list[Query]]:
    try:
        retrieval = Retrieval(snapshot, settings)
    except UserError as error:
        raise UserError(f"applying {profiles.origin}: {error}") from None
    profiles = _spell_for(profiles, retrieval.corpus.analysis)
    absent, scoring = applying.absent_fields(profiles, retrieval.corpus), retrieval.scoring
    if "query_terms" in scoring.model.parts and _family(retrieval.model_name) != _family(profiles.scoring["model"]):
        raise UserError(f"--model {scoring.model} chooses a query's terms, and a profile's are settled; train with it")
    retrieval.scoring = scoring._replace(
        statistics=scoring.statistics or applying.training_statistics(profiles, scoring.model, absent),
        field_weights={name: weight for name, weight in scoring.field_weights.items() if name not in absent},
    )
    uncounted = [node for profile in profiles.values() for node in profile.terms if node not in profiles.statistics]
    if uncounted and world().rank == 0:
        notes.info(f"No training statistics, so taken as seen once: {some_of(dict.fromkeys(map(spell, uncounted)))}")
    return retrieval, applying.as_queries(profiles, absent)


def _family(model_name: str) -> str:
    """Return a model's own name, without its file or parameters."""
    return model_name.rpartition(".py:")[2].removeprefix(IN_PYTHON).partition(":")[0]


def _make_record(retrieval: Retrieval, profiles: Profiles) -> dict[str, Any]:
    record = make_record(retrieval) | {"profiles": {"file": profiles.origin, **profiles.about}}
    snapshot = retrieval.snapshot
    if (profiles.collection.size, profiles.collection.words) == (snapshot.documents, snapshot.words):
        record["seen_judgments"] = [None]  # These are the training documents, and profiles do not name their qrels.
    return record


def prepare_run(
    snapshot: Snapshot, source: Any, options: Mapping[str, Any]
) -> tuple[Retrieval, list[str], list[Query], Callable[[], dict[str, Any]]]:
    """Return what a run of profiles needs: its settings, its topics, their queries and a maker of its record."""
    settings = settings_from(options, PROFILES)
    profiles = _load(source, settings)
    retrieval, queries = _prepare(snapshot, profiles, _settings_for(profiles, settings, options))

    def describe() -> dict[str, Any]:
        record = _make_record(retrieval, profiles)
        record["fingerprints"]["files"] |= digest_files({"profiles": profiles.origin})
        return record

    return retrieval, list(profiles), queries, describe


def _index_arrivals(path: Path, sources: Any, profiles: Profiles, options: dict[str, Any]) -> Snapshot:
    from testbed.api.writing import open_sources, read_into, reading_from
    from testbed.storage.transaction import transaction

    reading, stemming = reading_from(options, route), installed_stemming(profiles.analysis.stem)
    manifest = Manifest(profiles.analysis, False, profiles.only_fields, [], stemming=stemming)
    reader = open_sources(sources, profiles.only_fields, reading)
    with transaction(path) as change:
        # As when adding, the fields of training need not all be in what arrives.
        partitions = read_into(change, reader, manifest, reading, Stopwatch(), adding=True)
        change.commit(manifest._replace(partitions=partitions))
    return Snapshot([path])


@job()
def route(
    profiles: Any, sources: Any, *, model: Any = None, position: Any = None, tag: str = "testbed", **reading: Any
) -> Run:
    """Return, for each topic, all the new documents that score above its threshold.

    `sources` and the keywords for reading them are those of `testbed.build`. `tag` names the run. `model` and
    `position` name the user's own code, if the profiles were trained with some.
    """
    options = {"model": model, "position": position, "tag": tag}
    settings = settings_from(options, PROFILES)
    profiles = _load(profiles, settings)
    settings = _settings_for(profiles, settings, options)
    applying.note_silent_topics(profiles)
    with ExitStack() as held:
        folder = world().on_root(lambda: held.enter_context(scratch_folder(tempfile.gettempdir(), "testbed-route")))
        retrieval, queries = _prepare(_index_arrivals(folder / "new", sources, profiles, reading), profiles, settings)
        thresholds = [profile.threshold for profile in profiles.values()]
        ranking = applying.deliver(retrieval.corpus, queries, retrieval.scoring, thresholds, retrieval.stopwatch)
        return as_run(list(profiles), ranking, settings.tag, _make_record(retrieval, profiles))
