"""Topic ids: one spelling in topics, qrels and runs."""

from testbed.errors import UserError
from testbed.formats.topics.table import TopicTable

# Keys and column headings that hold the id, the likeliest first, as `field_name` spells them.
ID_NAMES = (
    *("qid", "queryid", "topicid", "id", "num", "number", "no", "qno", "qnum", "questionid"),
    *("queryno", "querynum", "querynumber", "topicno", "topicnum", "topicnumber", "topic"),
)


def topic_id(written: object) -> str:
    """An id of digits alone loses its leading zeros: NIST's topics say 051 where their qrels say 51."""
    text = str(written).strip()
    return text.lstrip("0") or "0" if text.isdigit() else text


def id_position(names: list[str]) -> int | None:
    """Which of these keys or headings is that of the id."""
    for name in ID_NAMES:
        if name in names:
            return names.index(name)
    return None


def checked_ids(table: TopicTable) -> list[str]:
    """The table's ids, each of them fit to be the first column of a run."""
    if not table.has_ids:
        raise UserError(
            f"{table.place(0)}: {table.columns['title'][0][:60]!r} is not a topic, as it has no id; "
            "write an id, a tab and the text on each line, or use --renumber to number the queries from 1"
        )
    ids = list(map(topic_id, table.ids))
    if len(set(ids)) == len(ids) and " ".join(ids).split() == ids:
        return ids
    rows: dict[str, int] = {}
    for row, topic in enumerate(ids):
        if len(topic.split()) != 1:
            raise UserError(f"{table.place(row)}: the topic's id is {topic[:60]!r}; give it one word, with no spaces")
        if rows.setdefault(topic, row) != row:
            raise UserError(
                f"{table.place(row)}: topic {topic} comes twice (first in {table.place(rows[topic])}); "
                "remove one, or use --renumber"
            )
    return ids
