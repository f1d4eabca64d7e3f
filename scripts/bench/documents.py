"""Feeds the peers, which read no files. It knows only the benchmark's three layouts, so that it costs them little."""

from collections.abc import Iterator
from pathlib import Path

import orjson

Document = tuple[str, str, str]  # docno, title and body


def read_documents(folder: Path) -> Iterator[Document]:
    for path in sorted(folder.iterdir()):
        yield from documents_in(path)


def read_texts(folder: Path) -> Iterator[tuple[str, str]]:
    """Give each docno with its title and body as one text."""
    return ((docno, f"{title}\n{body}") for docno, title, body in read_documents(folder))


def documents_in(path: Path) -> Iterator[Document]:
    if path.suffix == ".jsonl":
        return _json_lines(path.read_bytes())
    text = path.read_text(encoding="utf-8", errors="replace")
    return _wikipedia(text) if text.startswith("<doc ") else _trec(text)


def _json_lines(data: bytes) -> Iterator[Document]:
    for record in map(orjson.loads, data.splitlines()):
        yield record["docno"], record["title"], record["text"]


def _trec(text: str) -> Iterator[Document]:
    for record in text.split("</DOC>")[:-1]:
        docno = _between(record, "<DOCNO>", "</DOCNO>").strip()
        title = _between(record, "<HEAD>", "</HEAD>") or _between(record, "<TITLE>", "</TITLE>")
        yield docno, title, _between(record, "<TEXT>", "</TEXT>")


def _wikipedia(text: str) -> Iterator[Document]:
    for record in text.split("</doc>")[:-1]:
        tag, _, body = record.lstrip().partition("\n")
        yield _between(tag, 'id="', '"'), _between(tag, 'title="', '">'), body


def _between(text: str, opening: str, closing: str) -> str:
    start = text.find(opening)
    if start < 0:
        return ""
    start += len(opening)
    return text[start : text.index(closing, start)]
