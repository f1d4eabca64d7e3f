"""A person may have edited a file of profiles, so every mistake in it is named with its line."""

import json
import math
import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, TypeVar

from testbed.errors import UserError, notes
from testbed.formats.files import Decoding, read_text
from testbed.inputs import PathLike, note_kind
from testbed.learning.routing.profiles import FORMAT, KIND, MEANS, SCORING, Profile, Profiles
from testbed.models.statistics import Collection
from testbed.query.analyzer import Analyzer
from testbed.query.parser import HEAVIEST, parse_queries
from testbed.query.tree import IndexTerm, Node, Query, read_simple, walk
from testbed.storage.dense_vectors import MOST_DIMENSIONS
from testbed.storage.manifest import Embedding
from testbed.storage.weights import plain_number
from testbed.text.analysis import Analysis
from testbed.text.stemmer_releases import Stemming, check_stemming, doubt_about_release, suspect_release

T = TypeVar("T")
_LEAST_WORDS = 1e-9  # Term vectors may have fractional weights.
_LARGEST_COUNT = 1 << 53


class _Object(dict[str, Any]):
    """This JSON object remembers a repeated key, which JSON readers otherwise drop in silence."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = None
        if len(self) < len(pairs):
            self.repeated = next(key for (key, _), kept in zip(pairs, [*self, None], strict=False) if key != kept)


class _Place:
    """It holds a value of the file, and the keys that lead to it."""

    def __init__(self, path: str, text: str, value: Any, keys: tuple[str, ...] = ()) -> None:
        self.path, self.text, self.value, self.keys = path, text, value, keys

    def __getitem__(self, key: str) -> "_Place":
        return _Place(self.path, self.text, self.value.get(key), (*self.keys, key))

    def error(self, problem: str) -> UserError:
        at = 0
        for key in self.keys:
            found = re.compile(re.escape(json.dumps(key, ensure_ascii=False)) + r"\s*:").search(self.text, at)
            at = found.end() if found else at
        line = self.text.count("\n", 0, at) + 1
        return UserError(f"{self.path}:{line}: {' > '.join(self.keys) or 'the file'}: {problem}")

    def expect(self, holds: bool, wanted: str) -> Any:
        if not holds:
            raise self.error(f"expected {wanted}, not {json.dumps(self.value, ensure_ascii=False)[:60]}")
        return self.value

    def members(self) -> list[str]:
        if self.expect(isinstance(self.value, _Object), '{"key": value, ...}').repeated is not None:
            raise self[self.value.repeated].error("this is given twice; keep one")
        return list(self.value)

    def require_keys(self, needed: Iterable[str], optional: Iterable[str] = ()) -> "_Place":
        known = [*needed, *optional]
        for key in self.members():
            if key not in known:
                raise self[key].error(f"there is no such key; the keys here are {', '.join(known)}")
        for key in needed:
            if key not in self.value:
                raise self.error(f'add the key "{key}"')
        return self

    def number(self, least: float = -HEAVIEST, most: float = HEAVIEST) -> float:
        fits = type(self.value) in (int, float) and least <= self.value <= most
        return float(self.expect(fits, f"a number from {least:g} to {most:g}, without quotes"))

    def weights(self) -> list[float]:
        """Return an object's values. There may be a million, so only a wrong one is given a place."""
        return [
            value if type(value) is float and abs(value) <= HEAVIEST else self[key].number()
            for key, value in self.value.items()
        ]

    def name(self) -> str:
        return self.expect(isinstance(self.value, str), "a name in quotes")

    def names(self) -> list[str]:
        fits = isinstance(self.value, list) and all(isinstance(name, str) for name in self.value)
        return self.expect(fits, "a list of names")

    def counts(self) -> tuple[float, ...]:
        row = self.value if isinstance(self.value, list) else []
        fits = len(row) == 3 and all(type(count) in (int, float) and 0 <= count <= _LARGEST_COUNT for count in row)
        return tuple(map(plain_number, self.expect(fits, "three counts, [cf, df, max_tf]")))

    def rows_of_counts(self) -> list[tuple[float, ...]]:
        """Return an object's values. They are tested all at once, and one by one only if some are not whole counts."""
        rows = self.value.values()
        if {list}.issuperset(map(type, rows)) and {3}.issuperset(map(len, rows)):
            cells = [0, *chain.from_iterable(rows)]
            if {int}.issuperset(map(type, cells)) and min(cells) >= 0 and max(cells) <= _LARGEST_COUNT:
                return list(map(tuple, rows))
        return [self[key].counts() for key in self.value]

    def mapping(self, read: Callable[["_Place"], T]) -> dict[str, T] | None:
        """Read each value of an object that may be absent."""
        return None if self.value is None else {key: read(self[key]) for key in self.members()}

    def about(self) -> dict[str, Any]:
        about = self.value.get("about") or {}
        return about if isinstance(about, dict) else {"note": about}


class _TermParser:
    """The parser maps spellings to query nodes. Topics share many terms, so each is parsed once."""

    def __init__(self, analysis: Analysis) -> None:
        self._analyzer = Analyzer(analysis, frozenset())
        self._nodes: dict[str, Node] = {}

    def _parse(self, place: _Place, texts: list[str]) -> list[Query]:
        try:
            return parse_queries({text: text for text in texts}, self._analyzer)
        except UserError:
            for text in texts:
                try:
                    parse_queries({"": text}, self._analyzer)
                except UserError as error:
                    raise place[text].error(str(error)) from None
            raise

    def _learn(self, place: _Place) -> None:
        new = [text for text in place.value if text not in self._nodes]
        found = {text: node for text in new if (node := read_simple(text))}
        new = [text for text in new if text not in found]
        for text, query in zip(new, self._parse(place, new) if new else [], strict=True):
            if query.select is not None or list(query.terms.values()) != [1]:
                raise place[text].error(
                    r'give one term for each weight, such as "oil", "\"crude oil\"", "title:oil" or "oil NEAR/5 price"'
                )
            [found[text]] = query.terms
        self._nodes |= {text: IndexTerm(node) if isinstance(node, str) else node for text, node in found.items()}

    def read(self, place: _Place, values: Callable[[_Place], list[T]]) -> dict[Node, T]:
        """Map the terms that an object's keys spell to its values."""
        texts = place.members()
        try:
            nodes = list(map(self._nodes.__getitem__, texts))
        except KeyError:
            self._learn(place)
            nodes = list(map(self._nodes.__getitem__, texts))
        by_node, spellings = dict(zip(nodes, values(place), strict=True)), dict[Node, str]()
        if len(by_node) < len(nodes):
            for node, text in zip(nodes, texts, strict=True):
                if (first := spellings.setdefault(node, text)) != text:
                    raise place[text].error(f"this is the same term as {first}; keep one")
        return by_node


def _open_profiles(path: PathLike, decoding: Decoding) -> _Place:
    text = read_text(path, decoding)
    remedy = "`testbed route train` writes profiles"
    try:
        content = json.loads(text, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        remedy = "look for a comma or a quotation mark too many or too few" if KIND in text else remedy
        raise UserError(f"{path}:{error.lineno}: this is not JSON ({error.msg}); {remedy}") from None
    except (RecursionError, ValueError):
        content = None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise UserError(f'{path}: these are not profiles, which have "kind": "{KIND}"; {remedy}')
    note_kind(path, "profiles")
    root = _Place(str(path), text, content)
    if root["format"].number(1) not in range(1, FORMAT + 1):
        raise root["format"].error(f"this release reads formats 1 to {FORMAT}; upgrade cm5-testbed")
    return root.require_keys(
        ["kind", "format", "analysis", "scoring", "collection", "topics"],
        ["statistics", "vocabulary", "embedding", "about"],
    )


def _analysis(place: _Place) -> Analysis:
    """Read the analysis. Profiles of release 0.1.0 name no language, and do not record their stemmer."""
    place.require_keys(["case", "stem"], ["language", *Stemming._fields])
    language = None if place["language"].value is None else place["language"].name()
    analysis = Analysis(place["case"].name(), place["stem"].name(), language)
    try:
        return analysis.validate()
    except UserError as error:
        raise place.error(str(error)) from None


def _check_stemmer(place: _Place, profiles: Profiles) -> None:
    stemmer, redo = profiles.analysis.stem, "train the profiles again"
    if place.value.keys() & set(Stemming._fields):
        recorded: Stemming | None = Stemming(*(place[key].name() for key in Stemming._fields))
        check_stemming(stemmer, recorded, place.path, redo)
    else:
        terms = {part for profile in profiles.values() for node in profile.terms for part in walk(node)}
        recorded = suspect_release(stemmer, terms)
    if doubt := doubt_about_release(stemmer, recorded, place.path, redo):
        notes.warning(doubt)


def _scoring(place: _Place) -> dict[str, Any]:
    place.require_keys(SCORING[:1], SCORING[1:])["model"].name()
    for key in ("position", "proximity", "passages"):
        if place[key].value is not None:
            place[key].name()
    place["doc_length"].expect(isinstance(place["doc_length"].value, bool | None), "true or false")
    if place["field_weights"].value is not None:
        for name in place["field_weights"].members():
            place["field_weights"][name].number(0)
    return dict(place.value)


def _means(place: _Place) -> tuple[float, ...]:
    return tuple(place[name].number(0) if name in place.value else math.nan for name in MEANS)


def _collection(place: _Place) -> Collection:
    optional = [*MEANS[1:], "passages", "mean_field_lengths", "only_fields"]
    place.require_keys(["documents", "words", MEANS[0], "fields"], optional)
    return Collection(place["documents"].number(1), place["words"].number(_LEAST_WORDS, _LARGEST_COUNT), *_means(place))


def _embedding(place: _Place) -> Embedding | None:
    if place.value is None:
        return None
    place.require_keys(["dimensions", "similarity"], Embedding._field_defaults)
    dimensions, similarity = place["dimensions"], place["similarity"]
    dimensions.expect(type(dimensions.value) is int and 0 < dimensions.value <= MOST_DIMENSIONS, "a whole number")
    similarity.expect(similarity.value in ("cosine", "dot"), "cosine or dot")
    for key, usual in Embedding._field_defaults.items():
        if place.value.get(key, usual) != usual:
            place[key].name()
    return Embedding(**place.value)


def _vector(place: _Place, embedding: Embedding | None) -> list[float] | None:
    if place.value is None:
        return None
    if not embedding:
        raise place.error('a vector needs the file\'s "embedding", which says what it is multiplied by')
    fits = isinstance(place.value, list) and len(place.value) == embedding.dimensions
    fits = fits and all(type(number) in (int, float) and abs(number) <= HEAVIEST for number in place.value)
    return list(map(float, place.expect(fits, f"a list of {embedding.dimensions:,} numbers")))


def _threshold(place: _Place) -> float | None:
    return None if place.value is None else place.number(-1e38, 1e38)


def _profile(place: _Place, terms: _TermParser, embedding: Embedding | None) -> Profile:
    if place.keys[-1].split() != [place.keys[-1]]:
        raise place.error("a topic's id must be one word")
    place.require_keys(["terms"], ["threshold", "about", "vector", "threshold_without_vector"])
    weights = terms.read(place["terms"], _Place.weights)
    dense = _vector(place["vector"], embedding), _threshold(place["threshold_without_vector"])
    return Profile(weights, _threshold(place["threshold"]), place.about(), *dense)


def read(path: PathLike, decoding: Decoding) -> Profiles:
    root = _open_profiles(path, decoding)
    analysis, collection = _analysis(root["analysis"]), _collection(root["collection"])
    terms, only_fields = _TermParser(analysis), root["collection"]["only_fields"]
    passages, embedding = root["collection"]["passages"], _embedding(root["embedding"])
    counted = {} if root["statistics"].value is None else terms.read(root["statistics"], _Place.rows_of_counts)
    profiles = Profiles(
        {topic: _profile(root["topics"][topic], terms, embedding) for topic in root["topics"].members()},
        analysis,
        _scoring(root["scoring"]),
        collection,
        root["collection"]["fields"].names(),
        None if only_fields.value is None else only_fields.names(),
        counted,
        root.about(),
        str(path),
        field_means=root["collection"]["mean_field_lengths"].mapping(lambda mean: mean.number(0)),
        vocabulary=root["vocabulary"].mapping(_Place.counts),
        passage_means=None if passages.value is None else _means(passages.require_keys(MEANS[:1], MEANS[1:])),
        embedding=embedding,
    )
    _check_stemmer(root["analysis"], profiles)
    return profiles
