"""Many documents of ir_datasets carry raw markup, a URL or metadata, so `default_text()` says what is text."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from testbed.errors import UserError
from testbed.formats.datasets import default_text, fields_in_default_text, is_dataset, records
from testbed.formats.documents.fields import TITLE_NAMES
from testbed.formats.documents.format import ReadingContext

_TITLE_NAMES = (*TITLE_NAMES, "page_title", "document_title")


def dataset_documents(sources: list[Any]) -> Iterator[Any]:
    if not all(map(is_dataset, sources)):
        raise UserError("give either irds: data sets or files. Index one kind, and `add` the other.")
    return chain.from_iterable([records(source, "docs") for source in sources])


def record_as_mapping(record: Any, context: ReadingContext) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a named tuple's own fields, or else, if it has a default text and --fields is not given, exactly that.

    Where the default text starts with the record's title, that part becomes the field `title`.
    Also return the fields that the default text leaves out, since they may be values.
    """
    fields = record._asdict()
    if context.wanted or not hasattr(record, "default_text"):
        return fields, {}
    if type(record) not in context.kept:
        context.kept[type(record)] = used = fields_in_default_text(record)
        context.report.left_out.update(fields.keys() - {"doc_id", context.docno.key, *used})
    ids = {name: value for name, value in fields.items() if name in ("doc_id", context.docno.key)}
    others = {name: value for name, value in fields.items() if not (name in ids or name in context.kept[type(record)])}
    text = default_text(record)
    title = next((fields[name] for name in context.kept[type(record)] if name in _TITLE_NAMES), None)
    if isinstance(title, str) and text.startswith(title) and not text[len(title) : len(title) + 1].strip():
        return {"title": title, "text": text[len(title) + 1 :], **ids}, others
    return {"text": text, **ids}, others
