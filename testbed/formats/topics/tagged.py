"""This module reads TREC's SGML topics and NIST's XML ones.

One lenient scanner reads both, because real files leave tags unclosed and ampersands raw.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from testbed.errors import UserError, notes
from testbed.formats.topics.lists import concepts, list_items
from testbed.formats.topics.table import BREAK, FIELD_NAMES, ID, TopicTable, field_name, tabulate_lines, unwrap

_TAG = re.compile(r"""<(/?)([A-Za-z_][\w.:-]*)(?:\s+[\w.:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*/?>""")
_COMMENT_OR_CDATA = re.compile(r"<!--(?:(?!<!--).)*?-->|<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_ID_ATTRIBUTE = re.compile(r"""\s(?:number|num|id|qid|topic_id)\s*=\s*["']?([^"'>]*?)(?:["'>]|\s+\w+=)""", re.I)
_INLINE_TAGS = {"a", "b", "br", "em", "i", "p", "span", "strong", "sub", "sup", "u"}
_FACTORS = {"nat", "time", "price"}  # These are parts of <fac>, even where it is not closed round them.
_LABELS = {
    "num": r"(Number|Num|No\.?|Topic)\s*:",
    "title": r"(Topic|Title)\s*:",
    "desc": r"Description *(:|\n)",
    "narr": r"Narrative *(:|\n)",
    "smry": r"Summary *(:|\n)",
    "dom": r"Domain\s*:",
    "con": r"Concept(s|\(s\))? *(:|\n)",
    "def": r"Definition(s|\(s\))? *(:|\n)",
    "fac": r"((Factor(s|\(s\))?|Nationality|Time|Price)\s*:\s*)+",
}


def read(text: str, path: str) -> TopicTable:
    text = _COMMENT_OR_CDATA.sub(_plain, text)
    first = re.search(r"<(top|topic|query)[\s>]", text, re.I) or re.search(r"<(doc)[\s>]", text, re.I)
    if not first:
        return tabulate_lines(path, [])
    name = first[1]
    if name.lower() == "doc":  # CACM's topics are marked up as documents.
        text = re.sub(r"(</?)docno>", r"\1num>", text, flags=re.I)
    before, *parts = re.split(rf"(<{name}(?:\s[^<>]*)?>)", text, flags=re.I)
    _check_outside(before, path, 1, name)
    line = 1 + before.count("\n")
    records, closed = [], []
    for opening, rest in zip(parts[::2], parts[1::2], strict=True):
        body, *after = re.split(rf"</{name}\s*>", rest, maxsplit=1, flags=re.I)
        records.append((line, _read_topic(opening, body, f"{path}:{line}")))
        closed.append(bool(after))
        _check_outside("".join(after), path, line + (opening + body).count("\n"), name)
        line += (opening + rest).count("\n")
    if closed[0] and not closed[-1]:
        notes.warning("%s:%d: the last topic has no </%s>; is the file cut short?", path, records[-1][0], name)
    return tabulate_lines(path, records)


def _plain(match: re.Match[str]) -> str:
    """A comment leaves its newlines, so that lines keep their numbers."""
    return "\n" * match[0].count("\n") if match[1] is None else html.escape(match[1])


def _check_outside(text: str, path: str, line: int, record_tag: str) -> None:
    if stray := re.search(r"<(num|desc|narr)>", text, re.I):
        line += text.count("\n", 0, stray.start())
        raise UserError(f"{path}:{line}: {stray[0]} is outside any topic; add the missing <{record_tag}>")


def _read_topic(opening: str, body: str, place: str) -> dict[str, Any]:
    fields: dict[str, list[str]] = {}
    for name, text in _fields(body):
        if text.strip():
            fields.setdefault(name, []).append(_clean(name, text))
    numbers = fields.pop("num", [None])
    first, *others = _ID_ATTRIBUTE.findall(opening)[:1] or numbers
    if others:
        raise UserError(f"{place}: this topic has {len(numbers)} numbers; give each its own {opening} and one <num>")
    return {"qid": first, **fields}


def _fields(body: str) -> Iterator[tuple[str, str]]:
    """A field runs to its closing tag or to the next field. Text in no field is the field `text`."""
    tags = [(tag, bool(tag[1]), _field_of(tag[2])) for tag in _TAG.finditer(body)]
    closed = {name for _, closes, name in tags if closes}
    field, text, at = "", "", 0
    for tag, closes, name in tags:
        text += body[at : tag.start()]
        at = tag.end()
        known = name in FIELD_NAMES or name == "num"
        if name == field if closes else known or (name not in _INLINE_TAGS and field not in closed):
            yield field or "text", text
            field, text = "" if closes or tag[0].endswith("/>") else name, ""
        else:
            text += " "
    yield field or "text", text + body[at:]


@lru_cache(maxsize=256)
def _field_of(tag: str) -> str:
    name = field_name(tag)
    return "num" if re.fullmatch("|".join(ID), name) else "fac" if name in _FACTORS else name


def _clean(name: str, text: str) -> str:
    if name in _LABELS:
        text = re.sub(rf"\A\s*(?:{_LABELS[name]})", "", text, flags=re.I)
    # html.unescape alone would also take the "&not" of "law&notes" for an entity.
    text = re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)
    if name == "con":
        return BREAK.join(concepts(text))
    return BREAK.join(list_items(text)) if name == "def" else unwrap(text)
