"""The operators of Indri and Galago, whose query files often wrap each text in `#combine( )`."""

import re

from testbed.errors import notes
from testbed.formats.topics.table import TopicTable

_BAG_OF_WORDS = re.compile(r"#combine\s*\(([^#()]*)\)")
_OPERATOR = re.compile(r"#\w[\w:=.]{0,80}\(")


def unwrap_queries(table: TopicTable) -> TopicTable:
    """Drop a `#combine` around plain words, which means the same without it. Warn of any other operator."""
    texts = table.columns.get("text", [])
    for row, text in enumerate(texts):
        if words := _BAG_OF_WORDS.fullmatch(text):
            texts[row] = words[1].strip()
    if found := _OPERATOR.search(" ".join(texts)):
        notes.warning("%s: operators such as %s) are Indri's, and are searched for as words", table.origin, found[0])
    return table
