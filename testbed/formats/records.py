"""Judgments and results that come by name: Python's objects, JSON, Parquet, and a run under a header.

Each source becomes either a mapping by topic or `Records`, so the readers of qrels and runs know only those two.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from testbed.errors import UserError, some_of
from testbed.formats import frames
from testbed.formats.files import Decoding, decode_blocks, read_blocks
from testbed.formats.json_values import is_json, json_values
from testbed.formats.tables import Dialect, find_dialect, read_rows, split_rows
from testbed.formats.topics import check_not_merged, topic_id
from testbed.inputs import is_path

Place = Callable[[int], str]  # names a row in a message

_SAMPLE = 1 << 12  # characters
_PARQUET = b"PAR1\x15"  # The byte after the signature opens a Thrift structure, which no text has there.


class Kind(NamedTuple):
    """What tells qrels from runs."""

    name: str
    value: str
    value_names: tuple[str, ...]


QRELS, RUN = Kind("qrels", "grade", frames.GRADE), Kind("run", "score", frames.SCORE)


class Records(NamedTuple):
    """A column each of topics, docnos, grades or scores, and subtopics."""

    topics: list[str]
    docnos: list[str]
    values: Sequence[Any]
    subtopics: Sequence[Any] | None
    place: Place


def everywhere(name: str) -> Place:
    """Name all rows alike, for a source in which they have no places of their own."""
    return lambda _: name


def name_of(source: object, kind: Kind) -> str:
    return str(source) if is_path(source) else f"the {kind.name}"


@contextmanager
def load(source: Any, kind: Kind, decoding: Decoding) -> Iterator[Mapping[Any, Any] | Records | Iterator[str]]:
    """Give a mapping by topic, or records. A file of columns is left to the caller, in pieces of whole lines."""
    if is_path(source):
        with closing(read_blocks(source)) as blocks:
            yield _from_file(blocks, kind, str(source), decoding)
    else:
        yield _from_object(source, kind, name_of(source, kind))


def _from_object(source: Any, kind: Kind, name: str) -> Mapping[Any, Any] | Records:
    if isinstance(source, Mapping):
        return _from_mapping(source, kind, name)
    if frames.is_frame(source):
        return from_frame(source, kind, name)
    if isinstance(source, bytes | bytearray | io.IOBase) or not isinstance(source, Iterable):
        raise UserError(
            f"the {kind.name} cannot be of type {type(source).__name__}; give a path, a data frame, "
            f"a mapping from topic to {{docno: {kind.value}}}, or (topic, docno, {kind.value}) tuples"
        )
    return _from_items(list(source), kind, lambda row: f"{name}, item {row + 1}")


def _from_file(
    blocks: Iterator[bytes], kind: Kind, path: str, decoding: Decoding
) -> Mapping[Any, Any] | Records | Iterator[str]:
    first = next(blocks, b"")
    if first.startswith(_PARQUET):
        return from_frame(_read_parquet(b"".join([first, *blocks]), path), kind, path)
    texts = decode_blocks(chain([first], blocks), path, decoding)
    opening = "".join(islice(texts, 2))  # The first piece is only blank lines if one long line follows them.
    if is_json(opening):
        return _from_json("".join([opening, *texts]), kind, path)
    if kind is RUN and (dialect := _find_named_columns(opening[:_SAMPLE])):
        return _from_table("".join([opening, *texts]), dialect, path)
    return chain([opening], texts)


def _find_named_columns(opening: str) -> Dialect | None:
    """Return the dialect of a run whose header names its columns, unless they are where TREC has them."""
    if "score" not in opening.lower():
        return None
    dialect = find_dialect(opening, candidates="\t ,;", whole=False)
    _, cells = next(split_rows(enumerate(opening.split("\n")), dialect._replace(quoted=False), comments=True), (0, []))
    header = [cell.strip('"') for cell in cells]
    found = [frames.find(header, names) for names in (frames.TOPIC, frames.DOCNO, frames.SCORE)]
    is_trec = found == [0, 2, 4] and len(header) >= 6 and dialect.delimiter.isspace() and not dialect.quoted
    return None if None in found or is_trec else dialect


def _from_table(text: str, dialect: Dialect, path: str) -> Records:
    rows = read_rows(text, path, dialect)
    _, header = next(rows)
    wanted = [frames.find(header, names) or 0 for names in (frames.TOPIC, frames.DOCNO, frames.SCORE)]
    lines, items, pick = [], [], itemgetter(*wanted)
    for line, cells in rows:
        if len(cells) <= max(wanted):
            raise UserError(f"{path}:{line}: the row lacks some of the header's columns; correct or remove it")
        lines.append(line)
        items.append(pick(cells))
    return _from_items(items, RUN, lambda row: f"{path}:{lines[row]}")


def _read_parquet(content: bytes, path: str) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise UserError(f"{path} is a Parquet file, which needs pyarrow: pip install '.[parquet]'") from None
    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read(use_threads=False)
        return table.to_pandas(ignore_metadata=True, use_threads=False)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path}: this Parquet file is damaged or cut short ({error}). Fetch it again.") from None


def _from_json(text: str, kind: Kind, path: str) -> Mapping[Any, Any] | Records:
    lines, values = zip(*json_values(text, path), strict=True)
    whole = values[0]
    if len(values) == 1 and isinstance(whole, list) and all(isinstance(item, dict | list) for item in whole):
        return _from_items(whole, kind, lambda row: f"{path}, item {row + 1}")
    if isinstance(whole, dict) and {"version", "settings", "index"} <= whole.keys():
        raise UserError(f"{path} is the record of a run; name the run itself, which has no .json on the end")
    if len(values) == 1 and isinstance(whole, dict) and all(isinstance(item, dict | list) for item in whole.values()):
        return _from_mapping(whole, kind, path)
    return _from_items(values, kind, lambda row: f"{path}:{lines[row]}")


def _from_mapping(source: Mapping[Any, Any], kind: Kind, name: str) -> Mapping[Any, Any] | Records:
    """A mapping whose keys name the columns is a table, as pandas writes one. Any other is by topic."""
    if len(source) < 3 or any(frames.find(source, names) is None for names in (frames.TOPIC, frames.DOCNO)):
        return source
    import pandas

    try:
        return from_frame(pandas.DataFrame(dict(source)), kind, name)
    except ValueError as error:
        raise UserError(f"{name}: the columns do not make a table ({error}); give each a cell for every row") from None


def from_frame(frame: Any, kind: Kind, name: str) -> Records:
    topics, docnos = (frames.identifiers(frame, names, name) for names in (frames.TOPIC, frames.DOCNO))
    values = frames.column(frame, kind.value_names, name).tolist()
    at = frames.find(frame.columns, frames.SUBTOPIC)
    subtopics = None if at is None else frame.iloc[:, at].tolist()
    return Records(topics, docnos, values, subtopics, lambda row: f"{name}, row {frame.index[row]}")


def _from_items(items: Sequence[Any], kind: Kind, place: Place) -> Records:
    """Read named tuples or mappings by their names, and plain tuples as (topic, docno, value)."""
    wanted = (frames.TOPIC, frames.DOCNO, kind.value_names, frames.SUBTOPIC)
    layouts: dict[tuple[Any, ...], list[int | None]] = {}  # for each list of names, where the wanted ones are
    rows = []
    for row, item in enumerate(items):
        if isinstance(item, tuple | list) and not hasattr(item, "_fields") and len(item) == 3:
            rows.append((*item, None))
            continue
        if not isinstance(item, Mapping) and not hasattr(item, "_fields"):
            raise UserError(f"{place(row)}: {item!r:.80} is not a topic, a docno and a {kind.value}; give those three")
        names, cells = (tuple(item), list(item.values())) if isinstance(item, Mapping) else (item._fields, item)
        if names not in layouts:
            layouts[names] = [frames.find(names, choices) for choices in wanted]
            if None in layouts[names][:3]:
                lacking = wanted[layouts[names].index(None)][0]
                raise UserError(f"{place(row)}: the record needs a key {lacking}; it has {some_of(names) or 'none'}")
        rows.append(tuple([None if at is None else cells[at] for at in layouts[names]]))
    topics, docnos, values, subtopics = ([row[at] for row in rows] for at in range(4))
    return Records(identifiers(topics, place), identifiers(docnos, place), values, subtopics, place)


def identifiers(written: list[Any], place: Place) -> list[str]:
    """Return ids as text that UTF-8 can hold."""
    if not set(map(type, written)) <= {str}:
        written = [_identifier(value, row, place) for row, value in enumerate(written)]
    if not all(map(str.isascii, written)):
        for row, text in enumerate(written):
            if text.encode(errors="ignore").decode() != text:
                raise UserError(f"{place(row)}: the id {text[:60]!a} has half of a surrogate pair; correct it")
    return written


def _identifier(value: Any, row: int, place: Place) -> str:
    if isinstance(value, bytes):  # as in `run.docnos`
        return value.decode(errors="surrogateescape")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if value is None or isinstance(value, bool | float | tuple | list | set | dict):
        raise UserError(f"{place(row)}: {value!r:.60} is not an id; give text or a whole number")
    return str(value)


def by_topic(source: Mapping[Any, Any], name: str) -> Iterator[tuple[str, Any, str]]:
    """Yield each topic's id, what the mapping holds for it, and its place for a message."""
    check_not_merged(source, name)
    seen = set()
    for key, held in zip(identifiers(list(source), everywhere(name)), source.values(), strict=True):
        topic, place = topic_id(key), f"{name}, topic {key[:60]}"
        if topic in seen:
            raise UserError(f"{place}: the topic comes twice, spelt in two ways; remove one")
        seen.add(topic)
        yield topic, held, place
