"""`Index.train` learns routing profiles. Under MPI, all ranks make the same calls."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from testbed.engine.bound_model import bind
from testbed.engine.corpus import Corpus, field_names
from testbed.engine.long_queries import count_terms
from testbed.engine.score.frequencies import field_means
from testbed.errors import UserError
from testbed.formats.qrels import load_qrels
from testbed.learning.routing.applying import needs_vocabulary, note_silent_topics
from testbed.learning.routing.judgments import judged_topics
from testbed.learning.routing.profiles import SCORING, Profile, Profiles, is_code
from testbed.learning.routing.thresholds import OBJECTIVES, objective_name
from testbed.learning.routing.training import Training, round_to_digits
from testbed.machine.world import world
from testbed.methods import Method, choose, defaults_of, parse_method, unknown
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.settings import TRAINING, build_pipeline, with_defaults
from testbed.pipeline.topics import read_batch
from testbed.reader import inspection
from testbed.reader.snapshot import Snapshot
from testbed.storage.weights import plain_number
from testbed.version import __version__

METHODS = ("paper", "rocchio", "learned")  # Each is the function of its name in the module of its name.
_NOTED = ("fields", "stop", "numbers", "phrases")  # The file notes these settings for people only.


def _stored_scoring(prepared: Prepared) -> dict[str, Any]:
    scoring, named = prepared.context.last_scoring, {name: prepared.settings[name] for name in SCORING}
    if not scoring.passages:
        del named["passages"]
    return named | {"doc_length": scoring.doc_length, "field_weights": dict(scoring.field_weights)}


def _vocabulary(corpus: Corpus) -> dict[str, tuple[float, ...]]:
    """Return each term's cf, df and max tf. A term that occurs once is left out, as an unknown one counts the same."""
    terms, *counts = inspection.vocabulary(corpus)
    rows = zip(*(column.tolist() for column in counts), strict=True)
    return {str(term): tuple(map(plain_number, row)) for term, row in zip(terms, rows, strict=True) if row != (1, 1, 1)}


def choose_method(method: str | None) -> tuple[str, Callable[[Training], list[Profile]], dict[str, Any]]:
    """Return a method's name, its function with checked parameters, and the settings that it has by default."""
    method = "learned" if method is None else method
    name = parse_method(method, "--method").name.lower() if isinstance(method, str) else method
    if name not in METHODS:
        raise unknown("--method", name, METHODS)
    module = import_module(f"testbed.learning.routing.{name}")
    learn = choose(method, {name: getattr(module, name)}, "--method")
    module.check(**defaults_of(learn))
    return name, learn, module.SETTINGS


def train(
    snapshot: Snapshot, topics: Any, qrels: Any, method: str | None, optimise: str | None, **options: Any
) -> Profiles:
    """Learn a profile for each topic. The options are those of a run that say how to read topics and how to score."""
    optimise = objective_name(optimise)
    name, learn, settings = choose_method(method)
    defaults = {"fields": "all", "numbers": snapshot.analysis.is_exact} | settings
    if not snapshot.shard.has_positions:
        defaults.pop("phrases", None)
    pipeline = build_pipeline(with_defaults(options, defaults), TRAINING)
    if (phrases := pipeline.settings["phrases"]) not in (False, True) and name != "rocchio":
        raise UserError(f"--method {name} learns each phrase's weight, so phrases must be true or false")
    if pipeline.settings["passages"] and name == "learned":
        raise UserError(
            "--method learned fits its weights to whole documents, so it cannot use --passages; "
            "choose --method rocchio or paper"
        )
    if not snapshot.words:
        raise UserError(f"{snapshot.paths[0]} is empty; train on an index of the judged documents")
    batch = read_batch(topics, pipeline.options)
    prepared = Prepared(snapshot, pipeline, batch.topics)
    corpus, scoring = prepared.context.corpus, prepared.context.last_scoring
    judgments = world().on_root(lambda: load_qrels(qrels, pipeline.options.decoding))
    judged = judged_topics(corpus, dict(zip(batch.topics, prepared.queries(batch).queries, strict=True)), judgments)
    bound = bind(corpus, scoring)

    learnt = learn(
        Training(corpus, scoring, prepared.context.analyzer, bool(phrases), judged, OBJECTIVES[optimise], snapshot)
    )
    for profile, text, topic in zip(learnt, batch.texts, judged, strict=True):
        profile.about = {"topic": " ".join(text.split())[:100], "relevant": len(topic.relevant)}
        profile.threshold, profile.threshold_without_vector = (
            score and round_to_digits(score, 9) for score in (profile.threshold, profile.threshold_without_vector)
        )
    nodes = list(dict.fromkeys(node for profile in learnt for node in profile.terms))
    means = field_means(corpus) if corpus.shard.has_positions else {}
    noted = {key: prepared.settings[key] for key in _NOTED}
    profiles = Profiles(
        dict(zip(batch.topics, learnt, strict=True)),
        corpus.analysis,
        _stored_scoring(prepared),
        corpus.collection if bound.whole.passages else bound.whole.collection,
        field_names(corpus),
        snapshot.manifests[0].fields,
        {
            node: tuple(map(plain_number, row))
            for node, row in zip(nodes, count_terms(corpus, nodes).tolist(), strict=True)
        },
        {"version": __version__, "method": str(Method(name, defaults_of(learn))), "optimise": optimise, **noted},
        own_code={key: options[key] for key in ("model", "position") if is_code(options.get(key))},
        field_means={field: mean for field, mean in means.items() if mean},
        vocabulary=_vocabulary(corpus) if needs_vocabulary(scoring.model) else None,
        passage_means=bound.collection[2:] if bound.passages else None,
        embedding=snapshot.embedding if any(profile.vector for profile in learnt) else None,
    )
    note_silent_topics(profiles)
    return profiles
