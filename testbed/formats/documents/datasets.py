"""The documents of `irds:NAME`. Many also carry their raw markup, a URL or metadata, which is not their text."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

from testbed.errors import UserError
from testbed.formats.datasets import is_dataset, records
from testbed.formats.documents.fields import canonical
from testbed.formats.documents.format import Context


def dataset_documents(sources: list[Any], context: Context) -> Iterator[dict[str, Any]]:
    if not all(map(is_dataset, sources)):
        raise UserError("give either irds: data sets or files. Index one kind, and `add` the other.")
    documents = chain.from_iterable([records(source, "docs") for source in sources])
    return (_fields_of(document, context) for document in documents)


@cache
def _named(fields: tuple[str, ...], role: str) -> list[str]:
    return [name for name in fields if canonical(name) == role]


def _fields_of(document: Any, context: Context) -> dict[str, Any]:
    """Its title and text if it has such fields, or else the text that ir_datasets chooses; with --fields, any."""
    fields = document._asdict()
    if context.wanted or not hasattr(document, "default_text"):
        return fields
    texts = {name: fields[name] for name in _named(document._fields, "text") if isinstance(fields[name], str)}
    if not texts:
        return {"doc_id": document.doc_id, "text": document.default_text()}
    kept = {"doc_id": document.doc_id, **{name: fields[name] for name in _named(document._fields, "title")}, **texts}
    context.not_text.update(fields.keys() - kept.keys())
    return kept
