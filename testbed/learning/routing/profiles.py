"""Routing profiles are stored as JSON, in formats that every later release must read.

Format 1 is one object with these keys:

    kind, format  "cm5-testbed routing profiles", and 1.
    analysis      `case` and `stem`. Newer files add `language`, and the stemmer's `release` and `fingerprint`.
    scoring       `model`, and any of the other settings in SCORING. The same options of `run` override them.
    collection    The training collection's `documents`, `words`, `mean_length` and `fields`. These are optional:
                  `mean_field_lengths`, `mean_distinct`, `mean_vector_length`, `passages` (the means of the training
                  passages) and `only_fields` (the --fields of the training index, which `route apply` reads too).
    topics        For each id, `terms` as {term in the query language: weight}, and a `threshold` or null.
    statistics    Each term's [cf, df, max tf] in training. A term that has none counts as seen once.
    vocabulary    The same counts for every training term that occurs twice or more, if the model's norm needs them.
    about         Notes for people, at the top or in a topic. They have no effect.

Format 2 adds LEAD terms and dense vectors, and a file with neither is written as format 1. It has `embedding` as an
index's manifest does, and a topic may have a `vector` and a `threshold_without_vector`. Only `dimensions` and
`similarity` are required in `embedding`. If the encoder's folder has moved, edit `encoder`; null uses the terms alone.
The order of a topic's `terms` can change a score's last digit.

If a model needs a statistic that the profiles lack, it comes from the documents that are ranked, with a warning. That
is so for release 0.1.0's profiles under `bm25f` or `ltc`.
"""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from testbed.formats.outputs import Output
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords
from testbed.methods import IN_PYTHON
from testbed.models.statistics import Collection
from testbed.query.tree import IndexTerm, InLead, Node, spell, walk
from testbed.storage.manifest import Embedding
from testbed.storage.weights import plain_number
from testbed.text.analysis import Analysis
from testbed.text.stemmer_releases import installed_stemming

KIND, FORMAT = "cm5-testbed routing profiles", 2
# A score depends on these settings.
SCORING = ("model", "position", "proximity", "passages", "doc_length", "field_weights")
MEANS = Collection._fields[2:]


@dataclass
class Profile:
    terms: dict[Node, float]
    threshold: float | None = None  # A document is delivered if it scores more. With None, none is.
    about: dict[str, Any] = field(default_factory=dict)  # This is for people only.
    vector: list[float] | None = None  # Its product with a document's dense vector is added to the score.
    threshold_without_vector: float | None = None

    def __post_init__(self) -> None:
        terms = self.terms = dict(self.terms)
        if any(issubclass(kind, str) for kind in set(map(type, terms)) - {IndexTerm}):
            self.terms = {IndexTerm(node) if isinstance(node, str) else node: weight for node, weight in terms.items()}


@checks_keywords
@dataclass(repr=False)
class Profiles(Mapping[str, Profile]):
    """`profiles["51"]` is that topic's terms and threshold."""

    topics: dict[str, Profile]
    analysis: Analysis
    scoring: dict[str, Any]  # This is plain data.
    collection: Collection
    fields: list[str]  # The training documents had these.
    only_fields: list[str] | None  # The training index was built with these as --fields.
    statistics: dict[Node, tuple[float, ...]]  # These are cf, df and max tf in the training documents.
    about: dict[str, Any] = field(default_factory=dict)
    origin: str = "the profiles"
    own_code: dict[str, Any] = field(default_factory=dict)  # The user gave `train` this, and it is never stored.
    field_means: dict[str, float] | None = None  # These are mean lengths in the training documents.
    vocabulary: dict[str, tuple[float, ...]] | None = None  # A model's norm may need every training term's counts.
    passage_means: tuple[float, ...] | None = None  # These are the MEANS of the training documents' passages.
    embedding: Embedding | None = None  # The topics' vectors go with documents' vectors of this kind.

    def __getitem__(self, topic: str) -> Profile:
        return self.topics[topic]

    def __iter__(self) -> Iterator[str]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    def __repr__(self) -> str:
        return f"<Profiles: {len(self):,} topics, {sum(len(profile.terms) for profile in self.values()):,} terms>"

    def as_text(self) -> str:
        stemming = None if self.analysis.legacy else installed_stemming(self.analysis.stem)
        nodes = {node for profile in self.values() for node in profile.terms}
        has_leads = any(isinstance(part, InLead) for node in nodes for part in walk(node))
        content = {
            "kind": KIND,
            "format": FORMAT if has_leads or self.embedding else 1,
            "about": self.about,
            "analysis": self.analysis.options() | (stemming._asdict() if stemming else {}),
            "scoring": self.scoring,
            **({"embedding": self.embedding._asdict()} if self.embedding else {}),
            "collection": {
                "documents": int(self.collection.size),
                "words": plain_number(self.collection.words),
                **_name_means(self.collection[2:]),
                **({} if self.passage_means is None else {"passages": _name_means(self.passage_means)}),
                "fields": self.fields,
                **({} if self.field_means is None else {"mean_field_lengths": self.field_means}),
                "only_fields": self.only_fields,
            },
            "topics": {topic: _describe(profile) for topic, profile in self.items()},
            "statistics": dict(sorted(_spell_keys(self.statistics).items())),
            **({} if self.vocabulary is None else {"vocabulary": self.vocabulary}),
        }
        return _lay_out(content) + "\n"

    def write(self, path: PathLike) -> None:
        """Write the profiles as JSON. Under MPI all ranks call this."""
        Output(path, "profiles").write(lambda: self.as_text().encode())


def is_code(setting: Any) -> bool:
    """Return whether a model or a position weight is the user's own code, which a file of profiles may not start."""
    return callable(setting) or (isinstance(setting, str) and (".py" in setting or setting.startswith(IN_PYTHON)))


def _name_means(means: tuple[float, ...]) -> dict[str, float]:
    """A mean that the model does not use is NaN, and is left out."""
    return {name: mean for name, mean in zip(MEANS, means, strict=True) if not math.isnan(mean)}


def _describe(profile: Profile) -> dict[str, Any]:
    dense = {"threshold_without_vector": profile.threshold_without_vector, "vector": profile.vector}
    head = {"about": profile.about, "threshold": profile.threshold}
    return head | (dense if profile.vector else {}) | {"terms": _spell_keys(profile.terms)}


def _spell_keys(by_node: Mapping[Node, Any]) -> dict[str, Any]:
    return {spell(node): value for node, value in by_node.items()}


_as_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _lay_out(value: Any, indent: str = "") -> str:
    """Put each key on a line with its list beside it, so that a term is one line to edit."""
    if not isinstance(value, dict) or not value:
        return _as_json(value)
    lines = (f"{indent}  {_as_json(key)}: {_lay_out(item, indent + '  ')}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
