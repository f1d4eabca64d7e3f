"""Topic ids, which have one spelling in topics, qrels and runs."""

import re
from collections.abc import Iterable

from testbed.errors import UserError
from testbed.formats.topics.table import TopicTable

# Keys and column headings that hold the id, the likeliest first, as `field_name` spells them.
ID_NAMES = (
    *("qid", "queryid", "topicid", "id", "num", "number", "no", "qno", "qnum", "questionid"),
    *("queryno", "querynum", "querynumber", "topicno", "topicnum", "topicnumber", "topic"),
)
_MICROBLOG = re.compile(r"MB[0-9]+")


def topic_id(written: object) -> str:
    """Spell an id as NIST's qrels do: topics say 051, or MB051 in the Microblog track, where the qrels say 51."""
    text = str(written).strip().removeprefix("\ufeff")  # joining files with cat leaves their byte-order marks
    if text.isdigit():
        return text.lstrip("0") or "0"
    return topic_id(text[2:]) if _MICROBLOG.fullmatch(text) else text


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


def id_position(names: list[str]) -> int | None:
    """Return the position of the key or heading that names the id, if there is one."""
    for name in ID_NAMES:
        if name in names:
            return names.index(name)
    return None


def checked_ids(table: TopicTable) -> list[str]:
    """Return the table's ids, and refuse any that is missing, repeated or unfit for a run."""
    if None in table.ids:
        row = table.ids.index(None)
        text = next((column[row] for column in table.columns.values() if column[row]), "")
        raise UserError(
            f"{table.place(row)}: the topic {text[:60]!r} has no id; "
            "give each topic one, or use --renumber to number them from 1"
        )
    ids = list(map(topic_id, table.ids))
    distinct, joined = set(ids), "".join(ids)
    if len(distinct) == len(ids) and distinct.isdisjoint(("", "#")) and joined.isprintable() and " " not in joined:
        return ids
    check_not_merged(table.ids, table.origin)
    rows: dict[str, int] = {}
    for row, topic in enumerate(ids):
        check_id(topic, table.place(row))
        if rows.setdefault(topic, row) != row:
            raise UserError(
                f"{table.place(row)}: topic {topic} comes twice (first in {table.place(rows[topic])}); "
                "remove one, or use --renumber"
            )
    return ids
