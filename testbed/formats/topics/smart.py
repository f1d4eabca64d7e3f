"""SMART queries: `.I 1`, then fields that each begin with a line such as `.W`."""

import re

from testbed.formats.topics.table import BREAK, Record, TopicTable, tabulate, unwrap

_FIELDS = {"W": "text", "T": "title", "A": "author", "B": "source", "N": "note", "K": "keywords", "X": "citations"}


def read(text: str, path: str) -> TopicTable:
    before, *parts = re.split(r"^ *\.I(?!\S)(.*)", text, flags=re.MULTILINE)
    line = 1 + before.count("\n")
    records: list[Record] = []
    for number, body in zip(parts[::2], parts[1::2], strict=True):
        pieces = ["W", *re.split(r"^ *\.([A-Z])(?!\S)", body, flags=re.MULTILINE)]
        records.append((line, number.strip(), list(map(_field, pieces[::2], pieces[1::2]))))
        line += body.count("\n")
    return tabulate(path, records)._replace(default="text")


def _field(letter: str, text: str) -> tuple[str, str]:
    if letter == "A":  # one author a line
        text = text.replace("\n", BREAK)
    return _FIELDS.get(letter, letter.lower()), unwrap(text)
