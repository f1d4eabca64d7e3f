"""The settings of a run: the keywords of `Index.run`, which are the options of `testbed run`."""

import math
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from testbed.api import setting_types as types
from testbed.errors import UserError
from testbed.formats.files import Decoding
from testbed.keywords import check_keywords, suggest
from testbed.methods import recorded_name, unknown

TOPIC_SETTINGS = frozenset(["fields", "renumber", "delimiter", "quoting"])


class Settings(NamedTuple):
    k: int | None = 1000  # None, which is the default with `rerank`, keeps all of that run's results.
    tag: str = "testbed"
    # From topics to queries
    fields: Any = None
    renumber: bool = False
    delimiter: str | None = None
    quoting: str | None = None
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    syntax: bool = False
    stop: Any = "auto"  # the list of the index's language
    numbers: bool = True
    case: str | None = None  # by default, as the index was built
    stem: str | None = None
    phrases: bool | float = False  # a number is the weight of a phrase
    phrase_budget: int | None = None  # a query keeps its rarest pairs, while their rarer words' df add up to this
    # Weighting
    model: Any = "bm25"
    position: Any = None
    proximity: str | None = None
    doc_length: bool = False
    field_weights: str | Mapping[str, float] | None = None
    threshold: float | None = None
    idf_from: Any = None
    # Changing the query, or what it ranks
    thesaurus: Any = None
    feedback: str | None = None
    judgments: Any = None
    rerank: Any = None
    clusters: Any = None
    exclude_self: bool | None = None  # None is on for BEIR's topics only.
    smooth: Any = None
    # A preset gives values to the settings that are not given
    preset: str | None = None
    save_queries: Any = None

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.encoding, self.encoding_errors)

    @property
    def topic_options(self) -> dict[str, Any]:
        """These are the keywords of `read_topics`."""
        return {name: getattr(self, name) for name in (*TOPIC_SETTINGS, "encoding", "encoding_errors")}

    def excludes_self(self, topics: Any) -> bool:
        """Return whether a topic from this source may not retrieve the document that has its id."""
        if self.exclude_self is None:
            return isinstance(topics, str | os.PathLike) and os.fspath(topics).startswith("irds:beir/")
        return bool(self.exclude_self)

    def recorded(self) -> dict[str, Any]:
        """Return the settings as plain values, for the run's record."""
        return {name: value if type(value) in _PLAIN else _plain(value) for name, value in self._asdict().items()}


_DEFAULTS = Settings._field_defaults
_PLAIN = frozenset([str, int, float, bool, type(None)])


def _plain(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if hasattr(value, "paths"):
        return _plain(value.paths)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in (value if isinstance(value, list | tuple) else sorted(value))]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else recorded_name(value)


PRESETS: dict[str, dict[str, Any]] = {
    "best": {
        "model": "bm25:k1=1.2,b=0.6",
        "phrases": 0.2,
        "phrase_budget": 10_000,
        "feedback": "rocchio:docs=20,terms=30,beta=1,common=0.25",
        "smooth": "cosine:docs=300,neighbours=10,weight=0.5",
    },
}


_TYPES = {
    **types.ANALYSIS,
    **dict.fromkeys(("renumber", "syntax", "numbers", "doc_length", "exclude_self"), types.SWITCH),
    **dict.fromkeys(("tag", "delimiter", "quoting", "feedback", "preset"), types.TEXT),
    **dict.fromkeys(("thesaurus", "save_queries"), types.FILE),
    **dict.fromkeys(("judgments", "rerank"), types.DATA),
    **dict.fromkeys(("model", "position"), types.METHOD),
    "k": types.whole_number(1),
    "fields": types.NAMES,
    "phrases": types.either(types.SWITCH, types.number(-1e12, 1e12, ""), "True, False or a weight"),
    "phrase_budget": types.number(0, math.inf, "a number of documents"),
    "proximity": types.TEXT._replace(description="sentence or paragraph"),
    "field_weights": types.WEIGHTS,
    "threshold": types.number(-math.inf, math.inf, "a number"),
    "idf_from": types.INDEX,
    "clusters": types.DATA._replace(description="a file, the result of Index.cluster, or either with a number"),
    "smooth": types.either(types.SWITCH, types.TEXT, "True, False or the name of a measure"),
}
_MODEL_PARAMETERS = "A model's parameters go with it, as in bm25:k1=0.9"
_MAY_BE_OFF = ("feedback", "smooth", "position", "proximity")


class Use(NamedTuple):
    """A kind of work, and the settings that have an effect on it. Any other is refused."""

    work: str
    settings: frozenset[str]


_ALL = frozenset(Settings._fields)
_SCORES = {
    "case",
    "stem",
    "encoding",
    "encoding_errors",
    "model",
    "position",
    "proximity",
    "doc_length",
    "field_weights",
}

RUN = Use("a run", _ALL)
SEARCH = Use("a search for one query", _ALL - TOPIC_SETTINGS - {"tag", "save_queries"})
SERIES = Use("a series of runs", _ALL - {"save_queries"})
TRAINING = Use("training", frozenset({*TOPIC_SETTINGS, *_SCORES, "syntax", "stop", "numbers", "phrases", "thesaurus"}))
PROFILES = Use(
    "a run of profiles, whose terms are settled by `route train`",
    frozenset({*_SCORES, "k", "tag", "threshold", "idf_from"}),
)


def _is_off(name: str, value: Any) -> bool:
    """A command says "none" to turn off a method that a preset or a profile would use."""
    return name in _MAY_BE_OFF and (value is False or (isinstance(value, str) and value == "none"))


def check_setting_keywords(caller: Callable[..., Any], settings: Mapping[str, Any]) -> None:
    """Refuse a keyword that is no setting. The suggestion may be one of the caller's own."""
    check_keywords(caller, settings, Settings._fields, _MODEL_PARAMETERS)


def _check_names(options: Mapping[str, Any], use: Use) -> None:
    for name, value in options.items():
        if name in use.settings:
            continue
        if name not in _ALL:
            raise UserError(f"there is no setting {name!r}; {suggest(name, sorted(use.settings))} {_MODEL_PARAMETERS}")
        asks_for_nothing = value is None or _is_off(name, value) or (value is False and not _DEFAULTS[name])
        if not asks_for_nothing:
            raise UserError(f"--{name.replace('_', '-')} has no part in {use.work}; leave it out")


def _may_use_pairs(model: Any) -> bool:
    """A user's file is not loaded to find out, because a record's settings are checked before its code is allowed."""
    from testbed.models.registry import find_model

    return (isinstance(model, str) and ".py" in model) or "query_terms" in find_model(model).parts


def settings_from(options: Mapping[str, Any], use: Use = RUN) -> Settings:
    """Check the user's options, and fill in the preset and the defaults. Settings are validated here alone."""
    _check_names(options, use)
    off = {name: None for name, value in options.items() if _is_off(name, value)}
    chosen = types.check_types({**options, **off}, _TYPES)
    if (preset := chosen.get("preset")) is not None:
        if preset not in PRESETS:
            raise unknown("--preset", preset, PRESETS)
        chosen = PRESETS[preset] | chosen
    # None stands for the default, except that stop=None is no stop list.
    values = {name: value for name, value in chosen.items() if value is not None or name == "stop"}
    if "k" in values:
        values["k"] = int(values["k"])
    elif "rerank" in values:
        values["k"] = None
    if "feedback" in off:
        values.pop("judgments", None)
    elif "judgments" in values and not values.get("feedback"):
        values["feedback"] = "rocchio"
    settings = Settings(**values)
    if "phrase_budget" in values and "phrases" not in chosen and not _may_use_pairs(settings.model):
        raise UserError("--phrase-budget limits a query's phrases, and it has none; add --phrases or --model sdm")
    return settings


def with_defaults(settings: Settings, options: Mapping[str, Any], defaults: Mapping[str, Any]) -> Settings:
    """Give other defaults, such as a profile's, to the settings that the user's options leave open."""
    return settings._replace(**{name: value for name, value in defaults.items() if options.get(name) is None})
