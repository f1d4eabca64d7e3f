"""Training routing profiles, and applying them. Under MPI, all ranks make the same calls."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from testbed.api.fingerprints import digest_files
from testbed.api.retrieval import Retrieval
from testbed.api.settings import TOPIC_SETTINGS, Settings, settings_from
from testbed.api.snapshot import Snapshot
from testbed.engine.binding import BoundModel, bind
from testbed.engine.corpus import field_names
from testbed.engine.counting import term_statistics
from testbed.errors import UserError, notes, some_of
from testbed.formats.files import Decoding, PathLike
from testbed.formats.outputs.drafts import scratch_folder
from testbed.formats.qrels import read_qrels
from testbed.formats.run import Run
from testbed.inputs import job
from testbed.learning.routing import applying, profile_reader
from testbed.learning.routing.judgments import judged_topics
from testbed.learning.routing.profiles import SCORING, Profiles
from testbed.learning.routing.respelling import respell_profiles
from testbed.learning.routing.training import Training, rounded
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.methods import IN_PYTHON, Method, choose, defaults_of, parse_method, recorded_name, unknown
from testbed.query.tree import Query, spell
from testbed.storage.manifest import Manifest
from testbed.text.analysis import Analysis
from testbed.text.stemmers import installed_stemming
from testbed.version import __version__

METHODS = ("paper", "rocchio", "learned")  # each is the function of its name in the module of its name
_DECODING = ("encoding", "encoding_errors")
_FROM_TOPICS = (*TOPIC_SETTINGS, "syntax", "stop", "numbers", "case", "stem", "phrases", "thesaurus")
_FOR_TRAINING = (*_FROM_TOPICS, *SCORING, *_DECODING)
_FOR_APPLYING = ("k", "tag", "case", "stem", "threshold", "idf_from", *SCORING, *_DECODING)


def _warn(message: str) -> None:
    if world().rank == 0:
        notes.warning(message)


def _checked(options: Mapping[str, Any], allowed: tuple[str, ...], work: str) -> dict[str, Any]:
    settings_from(options)
    for name, value in options.items():
        if name not in allowed and value is not None:
            raise UserError(f"--{name.replace('_', '-')} has no part in {work}; leave it out")
    return {name: value for name, value in options.items() if value is not None}


def _stored_scoring(retrieval: Retrieval) -> dict[str, Any]:
    settings, scoring = retrieval.settings, retrieval.scoring
    return {
        "model": retrieval.model_name,
        "position": recorded_name(settings.position) if settings.position else None,
        "proximity": settings.proximity or None,
        "doc_length": scoring.doc_length,
        "field_weights": dict(scoring.field_weights),
    }


def _note_if_scores_drift(bound: BoundModel) -> None:
    norms = any("doc.vector_length" in loop.reads for loop in bound.loops.values())
    if "field_frequency" in bound.loops or (norms and bound.loops["weight"].reads & {"term.cf", "term.df"}):
        _warn(
            f"{bound.model} takes its norms from the documents that it ranks, so a score, and what `route apply` "
            "delivers, will depend on what else arrives. bm25 and smart:scheme=lnc.ltc do not."
        )


def train(snapshot: Snapshot, topics: Any, qrels: Any, method: str = "learned", **options: Any) -> Profiles:
    """One profile for each topic. The options are those of a run that say how to read topics and how to score."""
    name = parse_method(method, "--method").name
    if name not in METHODS:
        raise unknown("--method", name, METHODS)
    module = import_module(f"testbed.learning.routing.{name}")
    learn = choose(method, {name: getattr(module, name)}, "--method")
    given = _checked(options, _FOR_TRAINING, "training")
    settings = Settings(**{"fields": "all", "numbers": False} | module.SETTINGS | given)
    if not snapshot.words:
        raise UserError(f"{snapshot.paths[0]} is empty; train on an index of the judged documents")
    retrieval = Retrieval(snapshot, settings)
    corpus, texts = retrieval.corpus, retrieval.topics(topics)
    judgments = world().once(lambda: read_qrels(qrels, **{key: getattr(settings, key) for key in _DECODING}))
    judged = judged_topics(corpus, dict(zip(texts, retrieval.queries(texts), strict=True)), judgments)
    bound = bind(corpus, retrieval.scoring.model, corpus.collection, retrieval.scoring.doc_length)
    _note_if_scores_drift(bound)

    learnt = learn(Training(corpus, retrieval.scoring, retrieval.analyzer, bool(settings.phrases), judged))
    for profile, text, topic in zip(learnt, texts.values(), judged, strict=True):
        profile.about = {"topic": " ".join(text.split())[:100], "relevant": len(topic.relevant)}
        profile.threshold = None if profile.threshold is None else rounded(profile.threshold, 9)
    nodes = list(dict.fromkeys(node for profile in learnt for node in profile.terms))
    profiles = Profiles(
        dict(zip(texts, learnt, strict=True)),
        corpus.analysis,
        _stored_scoring(retrieval),
        bound.collection,
        field_names(corpus),
        snapshot.manifests[0].fields,
        dict(zip(nodes, map(tuple, term_statistics(corpus, nodes).tolist()), strict=True)),
        {
            "version": __version__,
            "method": str(Method(name, defaults_of(learn))),
            **{
                key: value
                for key, value in settings.recorded().items()
                if key in ("fields", "stop", "numbers", "phrases")
            },
        },
        own_code={key: given[key] for key in ("model", "position") if _is_code(given.get(key))},
    )
    _note_silent_topics(profiles)
    return profiles


def read_profiles(path: PathLike, *, encoding: str = "utf-8", encoding_errors: str = "strict") -> Profiles:
    """What `Profiles.write` wrote, edited or not."""
    return world().once(lambda: profile_reader.read(path, Decoding(encoding, encoding_errors)))


def _is_code(setting: Any) -> bool:
    return callable(setting) or (isinstance(setting, str) and (".py" in setting or setting.startswith(IN_PYTHON)))


def _note_silent_topics(profiles: Profiles) -> None:
    if silent := [topic for topic, profile in profiles.items() if profile.threshold is None]:
        _warn(f"No threshold for topics {some_of(silent)}: they rank, but deliver nothing until one is written in.")


def _settings_for(profiles: Profiles, given: dict[str, Any]) -> dict[str, Any]:
    """The profiles' settings, under the user's. Code runs only if the user has named it."""
    given = profiles.own_code | given
    for name in ("model", "position"):
        if name not in given and _is_code(stored := profiles.scoring.get(name) or ""):
            remedy = f"--{name} {shlex.quote(stored)}" if ".py" in stored else f"the function, as {name}="
            raise UserError(
                f"{profiles.origin}: the {name} is a user's own code, which profiles may not start. "
                f"If you trust it, give {remedy}"
            )
    asked = profiles.analysis._replace(**{key: given[key] for key in ("case", "stem") if key in given})
    if asked != profiles.analysis:
        raise UserError(f"{profiles.origin}: the terms were made with {profiles.analysis}; train again for {asked}")
    return profiles.scoring | {"case": asked.case, "stem": asked.stem} | given


def _spelt_for(profiles: Profiles, analysis: Analysis) -> Profiles:
    """Return the profiles with terms that an index of this analysis has."""
    alike = analysis.makes_terms_like(profiles.analysis)
    if profiles.analysis.legacy and not analysis.legacy:
        if not alike:
            _warn(
                f"{profiles.origin}: release 0.1.0 made the terms, before folding followed the language. "
                "They are folded now, but some stems may differ from the index's; train again to be sure."
            )
        return respell_profiles(profiles, analysis)
    if not alike:
        raise UserError(f"{profiles.origin}: the terms were made with {profiles.analysis}; train again for {analysis}")
    return profiles


def _prepared(snapshot: Snapshot, profiles: Profiles, settings: dict[str, Any]) -> tuple[Retrieval, list[Query]]:
    try:
        retrieval = Retrieval(snapshot, Settings(**settings))
    except UserError as error:
        raise UserError(f"applying {profiles.origin}: {error}") from None
    profiles = _spelt_for(profiles, retrieval.corpus.analysis)
    absent, scoring = applying.absent_fields(profiles, retrieval.corpus), retrieval.scoring
    queries, statistics = applying.as_queries(profiles, absent)
    retrieval.scoring = scoring._replace(
        statistics=scoring.statistics or statistics,
        field_weights={name: weight for name, weight in scoring.field_weights.items() if name not in absent},
    )
    uncounted = [node for profile in profiles.values() for node in profile.terms if node not in profiles.statistics]
    if uncounted and world().rank == 0:
        notes.info(f"No training statistics, so taken as seen once: {some_of(dict.fromkeys(map(spell, uncounted)))}")
    return retrieval, queries


def _loaded(profiles: Any, options: Mapping[str, Any]) -> Profiles:
    if isinstance(profiles, Profiles):
        return profiles
    if not isinstance(profiles, str | os.PathLike):
        raise UserError("profiles are the name of a file, or what `Index.train` returns")
    return read_profiles(profiles, **{key: options[key] for key in _DECODING if key in options})


def run_profiles(snapshot: Snapshot, profiles: Any, settings: Mapping[str, Any]) -> Run:
    """Each profile's best k documents, whatever its threshold."""
    given = _checked(settings, _FOR_APPLYING, "a run of profiles, whose terms are settled by `route train`")
    profiles = _loaded(profiles, given)
    retrieval, queries = _prepared(snapshot, profiles, _settings_for(profiles, given))
    run = retrieval.as_run(list(profiles), retrieval.rank(queries))
    run.record["profiles"] = {"file": profiles.origin, **profiles.about}
    run.record["fingerprints"]["files"] |= digest_files({"profiles": profiles.origin})
    if (profiles.collection.size, profiles.collection.words) == (snapshot.documents, snapshot.words):
        run.record["seen_judgments"] = [None]  # these are the training documents, and profiles do not name their qrels
    return run


def _indexed(path: Path, sources: Any, profiles: Profiles, options: dict[str, Any]) -> Snapshot:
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
    """For each topic, all the new documents that score above its threshold.

    `sources` and the other keywords are those of `testbed.build`. `model` and `position` name the user's own code, if
    the profiles were trained with some.
    """
    profiles = _loaded(profiles, {})  # the encoding given is that of the documents
    settings = _settings_for(profiles, _checked({"model": model, "position": position, "tag": tag}, _FOR_APPLYING, ""))
    _note_silent_topics(profiles)
    with ExitStack() as held:
        folder = world().once(lambda: held.enter_context(scratch_folder(tempfile.gettempdir(), "testbed-route")))
        arrivals = _indexed(folder / "new", sources, profiles, reading)
        retrieval, queries = _prepared(arrivals, profiles, settings)
        thresholds = [profile.threshold for profile in profiles.values()]
        ranking = applying.deliver(retrieval.corpus, queries, retrieval.scoring, thresholds, retrieval.stopwatch)
        run = retrieval.as_run(list(profiles), ranking)
    run.record["profiles"] = {"file": profiles.origin, **profiles.about}
    return run
