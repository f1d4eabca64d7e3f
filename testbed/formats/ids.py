"""Ids are text, and a topic's id has one spelling in topics, qrels and runs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, repeat
from typing import Any

from testbed.errors import UserError
from testbed.formats.frames import is_missing

RowNamer = Callable[[int], str]  # This names a row in a message.

_PLAIN_ID = re.compile(r"0|(?!MB)[1-9A-Za-z][!-~]*")
_MICROBLOG = re.compile(r"MB[0-9]+")


def everywhere(name: str) -> RowNamer:
    """Name all rows alike, for a source in which they have no places of their own."""
    return lambda _: name


def identifiers(written: list[Any], place: RowNamer) -> list[str]:
    """Return ids as text that UTF-8 can hold."""
    texts = written
    if (types := set(map(type, written))) != {str}:
        texts = list(map(str, written if types == {int} else map(_convert_id, written, count(), repeat(place))))
    for row, text in enumerate(() if "".join(texts).isascii() else texts):
        if text.encode(errors="ignore").decode() != text:
            raise UserError(f"{place(row)}: the id {text[:60]!a} has half of a surrogate pair; correct it")
    return texts


def _convert_id(value: Any, row: int, place: RowNamer) -> Any:
    if is_missing(value):
        raise UserError(f"{place(row)}: an id is missing; fill it in or remove the record")
    if isinstance(value, bool | tuple | list | set | dict):
        raise UserError(f"{place(row)}: {value!r:.60} is not an id; give text or a whole number")
    if isinstance(value, float) and abs(value) >= 2**53:
        raise UserError(f"{place(row)}: the id {value} is a float, and has lost digits; read the ids as text")
    if isinstance(value, float) and value.is_integer():  # pandas readily makes floats of whole numbers.
        return int(value)
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def list_docnos(given: Any) -> list[str]:
    """Return a program's one docno, or its several, as a list of strings."""
    return list(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def topic_id(written: object) -> str:
    """Spell an id as NIST's qrels do: topics say 051, or MB051 in the Microblog track, where the qrels say 51."""
    text = str(written).strip().removeprefix("\ufeff")  # Joining files with cat leaves their byte-order marks.
    if text.isdigit():
        return text.lstrip("0") or "0"
    return topic_id(text[2:]) if _MICROBLOG.fullmatch(text) else text


def are_plain(topics: Iterable[object]) -> bool:
    """Return whether these ids are sure to be valid and spelt as `topic_id` spells them. Most are."""
    try:
        return all(map(_PLAIN_ID.fullmatch, topics))  # type: ignore[arg-type]
    except TypeError:
        return False


def check_id(topic: str, place: str) -> None:
    """Refuse an id that could not be read back from the first column of a run."""
    if topic == "#":
        raise UserError(f"{place}: the topic's id is '#', which would make its lines in a run comments; choose another")
    if not topic.isprintable() or " " in topic or not topic:
        raise UserError(
            f"{place}: the topic's id is {topic[:60]!r}; give it one word, with no spaces or control characters"
        )


def check_not_merged(written: Iterable[object], origin: str) -> None:
    """Refuse the ids of one file if MB051 and 51 are both among them, since they may be different topics."""
    texts = [str(one).strip() for one in written]
    microblog = {topic_id(text): text for text in texts if _MICROBLOG.fullmatch(text)}
    for text in texts if microblog else ():
        if text.isdigit() and (other := microblog.get(topic_id(text))):
            raise UserError(
                f"{origin} has topics {other} and {text}, but {other} is read as {topic_id(text)}, as in TREC's "
                "Microblog track. Spell them alike if they are one topic, or rename one."
            )


def by_topic(source: Mapping[Any, Any], name: str) -> Iterator[tuple[str, Any, str]]:
    """Yield each topic's id, what the mapping holds for it, and its place for a message."""
    check_not_merged(source, name)
    seen = set()
    for key, held in zip(identifiers(list(source), everywhere(name)), source.values(), strict=True):
        topic, place = topic_id(key), f"{name}, topic {key[:60]}"
        if topic in seen:
            raise UserError(f"{place}: the topic comes twice, spelt in two ways; remove one")
        seen.add(topic)
        yield topic, held, place
