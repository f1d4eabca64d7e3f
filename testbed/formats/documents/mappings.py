"""Documents as mappings from field names to text: a program's dicts, and the objects of JSON files."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from numbers import Integral, Real
from typing import Any

from testbed.errors import some_of
from testbed.formats.documents import limits
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import BatchBuilder
from testbed.formats.documents.fields import DOCNO_NAMES, canonical, plain_name
from testbed.formats.documents.format import Context, Malformed


@lru_cache(maxsize=256)
def plan_for(keys: tuple[Any, ...]) -> tuple[Any, list[tuple[Any, str]]]:
    """The key of the docno, or None, and each other key with its field's name. The title is read first."""
    names = {key: plain_name(key) for key in keys}
    docno = next((key for wanted in DOCNO_NAMES for key in keys if names[key] == wanted), None)
    others = [(key, name) for key, name in names.items() if key != docno]
    return docno, sorted(others, key=lambda other: canonical(other[1]) != "title")


def _docno(value: Any, place: int) -> bytes:
    if isinstance(value, Integral) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise Malformed(place, f"the docno is {value!r:.60}. It must be a string or a whole number.")
    return value.strip().encode(errors="backslashreplace")


def _as_text(value: Any, name: str, place: int, context: Context) -> str | None:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and value != value):  # pandas has NaN for a missing text
        return None
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "\n\n".join(value)
    if canonical(name) in ("title", "text") or name in context.wanted:
        if isinstance(value, Real):
            return str(value)
        raise Malformed(place, f"the field {name} holds a {type(value).__name__}. It must hold text.")
    if len(context.not_text) < limits.MOST_FIELDS:
        context.not_text.add(f"{name} (not text)")
    return None


def add_mapping(builder: BatchBuilder, document: Any, place: int, context: Context) -> None:
    if type(document) is not dict and not isinstance(document, Mapping):
        raise Malformed(place, f'a document must be like {{"docno": ..., "text": ...}}, not {document!r:.60}')
    docno_key, fields = plan_for(tuple(document))
    if docno_key is None:
        raise Malformed(
            place, f"no docno among the keys ({some_of(document)}). Call it {' or '.join(DOCNO_NAMES[:5])}."
        )
    docno = document[docno_key]
    builder.start(
        docno.strip().encode("utf-8", "backslashreplace") if type(docno) is str else _docno(docno, place), place
    )
    for key, name in fields:
        text = document[key]
        if type(text) is str or (text := _as_text(text, name, place, context)) is not None:
            builder.add(name, text.encode("utf-8", "replace"))


def mapping_batches(
    documents: Iterable[Any], rank: int, size: int, batch_bytes: int, context: Context
) -> Iterator[DocumentBatch]:
    """Ranks take documents in turn. A document's place is its position."""
    builder = BatchBuilder()
    for place, document in islice(enumerate(documents), rank, None, size):
        before = builder.size
        add_mapping(builder, document._asdict() if hasattr(document, "_asdict") else document, place, context)
        if builder.size - before > limits.LARGEST_RECORD:
            raise Malformed(place, f"it is longer than the limit of {limits.LARGEST_RECORD >> 20} MiB. Split it.")
        if builder.size >= batch_bytes:
            yield builder.finish()
            builder = BatchBuilder()
    yield builder.finish()
