"""Feeds the peers, which read no SGML. It knows only the benchmark's two layouts, so that it costs them little."""

from collections.abc import Iterator
from pathlib import Path

Document = tuple[str, str]  # docno, and title with text


def read_documents(folder: Path) -> Iterator[Document]:
    for path in sorted(folder.iterdir()):
        yield from documents_in(path)


def documents_in(path: Path) -> Iterator[Document]:
    text = path.read_text(encoding="utf-8", errors="replace")
    return _wikipedia(text) if text.startswith("<doc ") else _trec(text)


def _trec(text: str) -> Iterator[Document]:
    for record in text.split("</DOC>")[:-1]:
        docno = _between(record, "<DOCNO>", "</DOCNO>").strip()
        yield docno, f"{_between(record, '<HEAD>', '</HEAD>')}\n{_between(record, '<TEXT>', '</TEXT>')}"


def _wikipedia(text: str) -> Iterator[Document]:
    for record in text.split("</doc>")[:-1]:
        tag, _, body = record.lstrip().partition("\n")  # the body opens with the title
        yield _between(tag, 'id="', '"'), body


def _between(text: str, opening: str, closing: str) -> str:
    start = text.find(opening)
    if start < 0:
        return ""
    start += len(opening)
    return text[start : text.index(closing, start)]
