"""The settings of a run: the keywords of `Index.run`, which are the options of `testbed run`."""

import difflib
import operator
import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from testbed.errors import UserError
from testbed.formats.files import Decoding
from testbed.methods import recorded_name, unknown

TOPIC_SETTINGS = ("fields", "renumber", "delimiter", "quoting")


class Settings(NamedTuple):
    k: int = 1000
    tag: str = "testbed"
    # From topics to queries
    fields: Any = None
    renumber: bool = False
    delimiter: str | None = None
    quoting: str | None = None  # "none" is a value of its own here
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
    smooth: Any = None
    # A preset gives values to the settings that are not given
    preset: str | None = None
    save_queries: Any = None

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.encoding, self.encoding_errors)

    @property
    def topic_options(self) -> dict[str, Any]:
        """The keywords of `read_topics`."""
        return {name: getattr(self, name) for name in (*TOPIC_SETTINGS, "encoding", "encoding_errors")}

    def recorded(self) -> dict[str, Any]:
        """As plain values, for the run's record."""
        return {name: value if type(value) in _PLAIN else _plain(value) for name, value in self._asdict().items()}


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
    if hasattr(value, "item"):  # a NumPy number
        return value.item()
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


def _with_preset(options: Mapping[str, Any]) -> Mapping[str, Any]:
    name = options.get("preset")
    if name is None:
        return options
    if not isinstance(name, str) or name not in PRESETS:
        raise unknown("--preset", name, PRESETS)
    return {**PRESETS[name], **options}


_MAY_BE_OFF = ("feedback", "smooth", "position", "proximity")
_KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("phrase_budget", "threshold"), (Real, "a number")),
    **dict.fromkeys(("tag", "case", "stem", "encoding", "encoding_errors", "feedback"), (str, "a string")),
    **dict.fromkeys(("doc_length", "syntax", "numbers", "renumber"), (Integral, "True or False")),
    "phrases": (Real, "True, False or a weight"),
    "proximity": (str, "sentence or paragraph"),
    "stop": (os.PathLike | Iterable, "the name of a list, a file or some words"),
    "field_weights": (str | Mapping, "title=2 or a mapping like it"),
}


def settings_from(options: Mapping[str, Any]) -> Settings:
    for name in options:
        if name not in Settings._field_defaults:
            close = difflib.get_close_matches(name, Settings._fields, 1, 0.7)
            hint = f"did you mean {close[0]}" if close else f"the settings are {', '.join(Settings._fields)}"
            raise UserError(f"there is no setting {name!r}; {hint}. A model's parameters go with it, as in bm25:k1=0.9")
    # "none" is how a command turns off part of a preset.
    off: dict[str, Any] = {name: None for name in _MAY_BE_OFF if options.get(name) == "none"}
    settings = Settings(**{**_with_preset(options), **off})
    if not hasattr(settings.k, "__index__") or operator.index(settings.k) < 1:
        raise UserError(f"k must be a whole number from 1 up, not {settings.k!r}")
    for name in filter(_KINDS.__contains__, options):
        kind, described = _KINDS[name]
        if options[name] is not None and (not isinstance(options[name], kind) or options[name] != options[name]):
            raise UserError(f"{name} must be {described}, not {options[name]!r}")
    if settings.judgments is not None and not settings.feedback:
        return settings._replace(feedback="rocchio")
    return settings
