"""Training routing profiles. Under MPI, all ranks make the same calls."""

from importlib import import_module
from typing import Any

from testbed.api.retrieval import Retrieval
from testbed.api.settings import TRAINING, settings_from, with_defaults
from testbed.engine.bound_model import bind
from testbed.engine.corpus import Corpus, field_names
from testbed.engine.match.terms import term_statistics
from testbed.engine.score.frequencies import field_means
from testbed.errors import UserError
from testbed.formats.qrels import load_qrels
from testbed.learning.routing.applying import needs_vocabulary, note_silent_topics
from testbed.learning.routing.judgments import judged_topics
from testbed.learning.routing.profiles import Profiles, is_code
from testbed.learning.routing.training import Training, rounded
from testbed.machine.world import world
from testbed.methods import Method, choose, defaults_of, parse_method, recorded_name, unknown
from testbed.reader import inspection
from testbed.reader.snapshot import Snapshot
from testbed.version import __version__

METHODS = ("paper", "rocchio", "learned")  # Each is the function of its name in the module of its name.
_NOTED = ("fields", "stop", "numbers", "phrases")  # The file notes these settings for people only.


def _stored_scoring(retrieval: Retrieval) -> dict[str, Any]:
    settings, scoring = retrieval.settings, retrieval.scoring
    return {
        "model": retrieval.model_name,
        "position": recorded_name(settings.position) if settings.position else None,
        "proximity": settings.proximity or None,
        "doc_length": scoring.doc_length,
        "field_weights": dict(scoring.field_weights),
    }


def _vocabulary(corpus: Corpus) -> dict[str, tuple[int, ...]]:
    """Return each term's cf, df and max tf. A term that occurs once is left out, as an unknown one counts the same."""
    terms, *counts = inspection.vocabulary(corpus)
    rows = zip(*(column.tolist() for column in counts), strict=True)
    return {str(term): row for term, row in zip(terms, rows, strict=True) if row[0] > 1}


def train(snapshot: Snapshot, topics: Any, qrels: Any, method: str | None = None, **options: Any) -> Profiles:
    """Learn a profile for each topic. The options are those of a run that say how to read topics and how to score."""
    method = "learned" if method is None else method
    name = parse_method(method, "--method").name if isinstance(method, str) else method
    if name not in METHODS:
        raise unknown("--method", name, METHODS)
    module = import_module(f"testbed.learning.routing.{name}")
    learn = choose(method, {name: getattr(module, name)}, "--method")
    defaults = {"fields": "all", "numbers": False} | module.SETTINGS
    settings = with_defaults(settings_from(options, TRAINING), options, defaults)
    if settings.phrases not in (False, True) and name != "rocchio":
        raise UserError(f"--method {name} learns each phrase's weight, so phrases must be true or false")
    if not snapshot.words:
        raise UserError(f"{snapshot.paths[0]} is empty; train on an index of the judged documents")
    retrieval = Retrieval(snapshot, settings)
    corpus, scoring, texts = retrieval.corpus, retrieval.scoring, retrieval.topics(topics)
    judgments = world().on_root(
        lambda: load_qrels(qrels, encoding=settings.encoding, encoding_errors=settings.encoding_errors)
    )
    judged = judged_topics(corpus, dict(zip(texts, retrieval.queries(texts), strict=True)), judgments)
    collection = bind(corpus, scoring.model, corpus.collection, scoring.doc_length).collection

    learnt = learn(Training(corpus, scoring, retrieval.analyzer, bool(settings.phrases), judged))
    for profile, text, topic in zip(learnt, texts.values(), judged, strict=True):
        profile.about = {"topic": " ".join(text.split())[:100], "relevant": len(topic.relevant)}
        profile.threshold = None if profile.threshold is None else rounded(profile.threshold, 9)
    nodes = list(dict.fromkeys(node for profile in learnt for node in profile.terms))
    noted = {key: value for key, value in settings.recorded().items() if key in _NOTED}
    profiles = Profiles(
        dict(zip(texts, learnt, strict=True)),
        corpus.analysis,
        _stored_scoring(retrieval),
        collection,
        field_names(corpus),
        snapshot.manifests[0].fields,
        dict(zip(nodes, map(tuple, term_statistics(corpus, nodes).tolist()), strict=True)),
        {"version": __version__, "method": str(Method(name, defaults_of(learn))), **noted},
        own_code={key: options[key] for key in ("model", "position") if is_code(options.get(key))},
        field_means={field: mean for field, mean in field_means(corpus).items() if mean},
        vocabulary=_vocabulary(corpus) if needs_vocabulary(scoring.model) else None,
    )
    note_silent_topics(profiles)
    return profiles
