"""A SMART query starts with `.I 1`, and each of its fields with a line such as `.W`."""

import re
from typing import Any

from testbed.formats.topics.table import BREAK, TopicTable, tabulate_lines, unwrap

_FIELDS = {"W": "text", "T": "title", "A": "author", "B": "source", "N": "note", "K": "keywords", "X": "citations"}


def read(text: str, path: str) -> TopicTable:
    before, *parts = re.split(r"^ *\.I(?!\S)(.*)", text, flags=re.MULTILINE)
    line, topics = 1 + before.count("\n"), []
    for number, body in zip(parts[::2], parts[1::2], strict=True):
        topic: dict[str, Any] = {"qid": number.strip()}
        pieces = ["W", *re.split(r"^ *\.([A-Z])(?!\S)", body, flags=re.MULTILINE)]
        for letter, piece in zip(pieces[::2], pieces[1::2], strict=True):
            if words := unwrap(piece.replace("\n", BREAK) if letter == "A" else piece):  # Each author has a line.
                topic.setdefault(_FIELDS.get(letter, letter), []).append(words)
        topics.append((line, topic))
        line += body.count("\n")
    return tabulate_lines(path, topics)._replace(default="text")
