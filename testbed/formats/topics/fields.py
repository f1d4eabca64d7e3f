"""The names of a topic's fields, and the text that a choice of them gives."""

import re
from collections.abc import Iterable
from functools import lru_cache

from testbed.errors import UserError, notes, some_of
from testbed.formats.documents.docnos import CATALOGUE_IDS, DOCNO_NAMES, is_like_an_id
from testbed.formats.topics.ids import ID_NAMES
from testbed.formats.topics.table import BREAK, TopicTable

_OTHER_NAMES = {
    "title": "query",
    "text": "querytext w",
    "desc": "description question",
    "narr": "narrative",
    "con": "concept concepts",
    "smry": "summary",
    "dom": "domain",
    "fac": "factor factors",
    "def": "definition definitions",
    "subtopic": "subtopics",
    "author": "authors",
}
FIELD_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in [name, *others.split()]}

# These say nothing of what is sought, or give away the answer, so they are searched only when asked for by name.
_BOOKKEEPING = re.compile(
    r"head|note|source|citations|lang|language|date|time(stamp)?|query(tweet)?time|answers?|link|.*docnos?"
)
_CODE = re.compile(r"(?=.*[\d/])[!-~]+|")
# Formats disagree on what to call a topic's one short text.
_STAND_INS = {"title": "text", "text": "title"}


@lru_cache(maxsize=256)
def field_name(written: str) -> str:
    """Return the short name, whatever the case and punctuation: `Concept(s)` is `con`.

    A last word that makes the field bookkeeping stays apart, so that `tweetId` can be told from `covid`.
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", written).lower())
    name = "".join(words)
    if len(words) > 1 and _is_reference(words[-1]) and not _is_reference(name):
        return f"{''.join(words[:-1])}_{words[-1]}"
    return FIELD_NAMES.get(name, name)


def _is_reference(word: str) -> bool:
    """Tell whether a word names ids or addresses. A document's id may be called `article`, but a topic's is text."""
    word = word.removesuffix("s")
    if word.endswith("id"):
        return is_like_an_id(word) or word in (*ID_NAMES, *DOCNO_NAMES, *CATALOGUE_IDS)
    return word in ("url", "docurl")


def _is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name)) or _is_reference(name.rpartition("_")[2])


def chosen_text(table: TopicTable, asked: list[str]) -> list[str]:
    if not table.ids:
        return []
    if not asked and table.default in table.columns:
        names = [table.default]
    else:
        names = _resolve(table, asked or [_default(table)])
    columns = [table.columns[name] for name in names]
    texts = columns[0] if len(columns) == 1 else [BREAK.join(filter(None, row)) for row in zip(*columns, strict=True)]
    if len(table.columns) > 1 and not all(texts):
        lacking = some_of(topic for topic, text in zip(table.ids, texts, strict=True) if not text)
        notes.warning("%s: no %s in topics %s; --fields chooses others", table.origin, " or ".join(names), lacking)
    return texts


def split_fields(fields: str | int | Iterable[str | int] | None) -> list[str]:
    """Return the names or column numbers that the `fields` option lists."""
    listed = str(fields) if isinstance(fields, str | int) else ",".join(map(str, fields or ()))
    return [name.strip() for name in re.split("[,+]", listed) if name.strip()]


def _content(table: TopicTable) -> list[str]:
    content = [name for name in table.columns if not _is_bookkeeping(name)]
    if not content:
        only = f", only {', '.join(table.columns)}" if table.columns else ""
        raise UserError(f"{table.place(0)}: no topic has any text to search for{only}; give each a title")
    return content


def _default(table: TopicTable) -> str:
    content = _content(table)
    for name in (table.default, *_STAND_INS):
        if name in content:
            return name
    if len(content) > 1:
        raise UserError(f"{table.origin}: the topics have no title; choose among {', '.join(content)} with --fields")
    texts = table.columns[content[0]]
    if content[0] not in FIELD_NAMES and all(map(_CODE.fullmatch, texts)):
        raise UserError(
            f"{table.origin}: the topics have only {content[0]}, which holds codes such as {max(texts)[:60]!r}; "
            f"give each a title, or use --fields {content[0]} to search for those"
        )
    return content[0]


def _resolve(table: TopicTable, asked: list[str]) -> list[str]:
    names, columns = [], {name.replace("_", ""): name for name in table.columns}
    for written in asked:
        name = field_name(written).replace("_", "")
        if name == "all":
            names += _content(table)
        elif name in columns:
            names.append(columns[name])
        elif _STAND_INS.get(name) in table.columns:
            names.append(_STAND_INS[name])
        else:
            raise UserError(
                f"{table.origin}: no topic has the field {written!r}; "
                f"give --fields some of those found: {', '.join(_content(table))}"
            )
    return list(dict.fromkeys(names))
