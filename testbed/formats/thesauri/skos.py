"""rdflib reads SKOS. It is handed the text and never a location. A concept goes by its preferred label."""

import logging
from collections import defaultdict
from typing import Any

import orjson

from testbed.errors import UserError, some_of
from testbed.formats.thesauri.links import Link

_CORE, _XL = "http://www.w3.org/2004/02/skos/core#", "http://www.w3.org/2008/05/skos-xl#"
_RELATIONS = {"broader": "BT", "broaderTransitive": "BT", "narrower": "NT", "narrowerTransitive": "NT", "related": "RT"}
_LABELS = ("prefLabel", "altLabel", "hiddenLabel")
_Statements = dict[str, list[tuple[Any, Any]]]  # Each predicate has its (subject, object) pairs.


def _refuse_outside_contexts(text: str, path: str) -> None:
    """Refuse a JSON-LD context that is not in the file, since rdflib would fetch it."""
    pending: list[tuple[Any, bool]] = [(orjson.loads(text), False)]
    while pending:
        value, names_context = pending.pop()
        if isinstance(value, dict):
            pending += [(item, key in ("@context", "@import")) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(item, names_context) for item in value]
        elif names_context and isinstance(value, str):
            raise UserError(f"{path}: the context {value!r} is not fetched. Put it in the file, or export Turtle.")


def _statements(text: str, path: str, syntax: str) -> _Statements:
    try:
        from rdflib import Graph
        from rdflib.plugins.stores.memory import Memory
    except ImportError:
        raise UserError(f"{path} is RDF, which needs rdflib: pip install '.[skos]'") from None
    statements: _Statements = defaultdict(list)

    class Sink(Memory):
        """A graph's own indexes would double the time, and lose the file's order."""

        def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
            statements[str(triple[1])].append((triple[0], triple[2]))

    logging.getLogger("rdflib.term").setLevel(logging.ERROR)  # It prints a traceback for each malformed date.
    try:
        if syntax == "json-ld":
            _refuse_outside_contexts(text, path)
        Graph(Sink()).parse(data=text, format=syntax)
    except UserError:
        raise
    except Exception as error:  # Each parser has its own exceptions.
        raise UserError(f"{path}: cannot read it as {syntax}: {' '.join(str(error).split())[:200]}") from None
    return statements


def _labels(statements: _Statements, path: str, language: str) -> dict[Any, list[str]]:
    """Return each concept's labels, the preferred one first."""
    forms = dict(statements[f"{_XL}literalForm"])
    pairs = []
    for name in _LABELS:
        pairs += statements[_CORE + name]
        pairs += [(concept, forms[label]) for concept, label in statements[_XL + name] if label in forms]
    tags = [(getattr(label, "language", None) or "").lower().partition("-")[0] for _, label in pairs]
    language = language.lower().partition("-")[0] or ("en" if "en" in tags else "")
    if language and any(tags) and language not in tags:
        raise UserError(f"{path} has no labels in {language!r}; it has {some_of(sorted(set(tags) - {''}))}")
    labels = defaultdict(list)
    for (concept, label), tag in zip(pairs, tags, strict=True):
        if not language or tag in ("", language):
            labels[concept].append(str(label))
    return labels


def read(text: str, path: str, syntax: str, language: str) -> list[Link]:
    statements = _statements(text, path, syntax)
    labels = _labels(statements, path, language)
    links: list[Link] = [(names[0], "UF", other, None) for names in labels.values() for other in names[1:]]
    for name, relation in _RELATIONS.items():
        pairs = statements[_CORE + name]
        links += [(labels[a][0], relation, labels[b][0], None) for a, b in pairs if a in labels and b in labels]
    return links
