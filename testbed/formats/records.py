"""Topics, judgments and results that come by name all take this one path.

A table, JSON, Parquet, a frame, a data set and a program's own tuples all become `Records`, whose columns are then
found by their headings. Only a mapping by topic, and text in a reader's own format, are left to that reader.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from testbed.errors import UserError, some_of
from testbed.formats.files import PARQUET, Decoding, decode_blocks, open_parquet, read_blocks
from testbed.formats.frames import is_frame
from testbed.formats.ids import RowNamer, identifiers
from testbed.formats.json_values import is_json, read_json
from testbed.formats.tables import WHITE_SPACE, Row, find_dialect, read_rows, split_header, trim_cells
from testbed.inputs import is_path

# A column's names are patterns, the likeliest first. They match a heading in lower case and without punctuation.
Names = tuple[str, ...]
TOPIC = ("qid", "(q|query|topic|question)(id|no|num|number)", "topic|query", "id")
# PyTerrier's docid is no docno, so it comes after the other names.
DOCNO = ("docno", "(corpus|passage|p)id", "doc(ument)?(id|no|num|number|name)?|did|corpus|passage")
SCORE = ("score",)
LABEL = ("label|grade|rating|rel(evan(ce|cy|t))?(score|label|grade|level)?|judge?ments?",)
SUBTOPIC = ("subtopic(id)?|intent(id)?|aspect(id)?", "iter(ation)?|q0", "start")  # Passages are judged by their start.
_WRAPPERS = ("queries", "topics", "questions", "data")


class RecordKind(NamedTuple):
    name: str
    columns: tuple[str, ...]  # A plain tuple has these, in this order.
    headings: Names  # These tell a header or a record from data.

    def count_headings(self, cells: Iterable[object]) -> int:
        return sum(find([cell], self.headings) is not None for cell in cells)


QRELS = RecordKind("qrels", ("qid", "docno", "grade"), TOPIC + DOCNO + LABEL + SCORE)
RUN = RecordKind("run", ("qid", "docno", "score"), TOPIC + DOCNO + SCORE)


def find(headings: Iterable[object], names: Names) -> int | None:
    """Return the position of the heading that has the likeliest of these names."""
    plain = [re.sub(r"[\W_]", "", str(heading).lower()) for heading in headings]
    return next((at for name in names for at, heading in enumerate(plain) if re.fullmatch(name, heading)), None)


class Records(NamedTuple):
    name: str
    headings: Sequence[Any]
    column_at: Callable[[int], list[Any]]  # A column is made only when it is asked for.
    place: RowNamer

    def column(self, names: Names) -> list[Any]:
        if (at := find(self.headings, names)) is not None:
            return self.column_at(at)
        if not self.headings:
            return []
        wanted = names[0].partition("|")[0]
        raise UserError(f"{self.name}: the table needs a column {wanted}; it has {some_of(self.headings)}")

    def ids(self, names: Names) -> list[str]:
        texts = identifiers(self.column(names), self.place)
        if "" in texts:
            raise UserError(f"{self.place(texts.index(''))}: the {names[0]} is blank; fill it in or remove the row")
        return texts


def name_of(source: object, kind: RecordKind) -> str:
    return str(source) if is_path(source) else f"the {kind.name}"


@contextmanager
def load(source: Any, kind: RecordKind, decoding: Decoding) -> Iterator[Mapping[Any, Any] | Records | Iterator[str]]:
    """Give a mapping by topic, or records, or else a file's text in pieces of whole lines."""
    name = name_of(source, kind)
    if is_path(source):
        with closing(read_blocks(source)) as blocks:
            yield _from_file(blocks, kind, name, decoding)
    elif is_frame(source):
        yield from_frame(source, name)
    elif isinstance(source, Mapping):
        yield _from_mapping(source, kind, name)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | bytearray | io.IOBase):
        yield from_items(list(source), kind, name, lambda row: f"{name}, item {row + 1}")
    else:
        raise UserError(f"give {name} as a file, a frame, a mapping by topic or a list, not {source!r:.60}")


def _from_file(
    blocks: Iterator[bytes], kind: RecordKind, path: str, decoding: Decoding
) -> Mapping[Any, Any] | Records | Iterator[str]:
    first = next(blocks, b"")
    if first.startswith(PARQUET):
        with open_parquet(io.BytesIO(b"".join([first, *blocks])), path) as file:
            table = file.read(use_threads=False)
        return Records(path, table.column_names, lambda at: table[at].to_pylist(), lambda row: f"{path}, row {row}")
    texts = decode_blocks(chain([first], blocks), path, decoding)
    opening = "".join(islice(texts, 2))  # The first piece is only blank lines if one long line follows them.
    if is_json(opening):
        return _from_json("".join([opening, *texts]), kind, path)
    if kind is RUN and _has_own_order(opening[:4096], path):
        text = "".join([opening, *texts])
        rows = read_rows(text, path, find_dialect(text, None, None, WHITE_SPACE))
        return from_rows(*split_header(rows, path, RUN.count_headings), path)
    return chain([opening], texts)


def _has_own_order(opening: str, path: str) -> bool:
    """Tell whether a run's header names its columns. If they are TREC's six, its faster reader takes them."""
    if "score" not in opening.lower():
        return False
    dialect = find_dialect(opening, None, "none", WHITE_SPACE)
    _, header = next(read_rows(opening, path, dialect), (0, []))
    found = [find(header, names) for names in (TOPIC, DOCNO, SCORE)]
    is_trec = found == [0, 2, 4] and len(header) >= 6 and dialect.delimiter.isspace() and '"' not in header[0]
    return None not in found and not is_trec


def _from_json(text: str, kind: RecordKind, path: str) -> Mapping[Any, Any] | Records:
    found = read_json(text, path)
    if len(found) == 1 and isinstance(whole := found[0][1], dict):
        if {"version", "settings", "index"} <= whole.keys():
            raise UserError(f"{path} is the record of a run; name the run itself, which has no .json on the end")
        is_record = kind.count_headings(whole) > 0
        # Galago and others put the topics in an object, beside their settings.
        inner = next(
            (one for one in map(whole.get, _WRAPPERS) if not is_record and isinstance(one, list | dict)), whole
        )
        if isinstance(inner, list):
            return from_items(inner, kind, path, lambda row: f"{path}, item {row + 1}")
        if not is_record or all(isinstance(one, dict | list) for one in whole.values()):
            return _from_mapping(inner, kind, path)
    return from_items([value for _, value in found], kind, path, lambda row: f"{path}:{found[row][0]}")


def _from_mapping(source: Mapping[Any, Any], kind: RecordKind, name: str) -> Mapping[Any, Any] | Records:
    """A mapping whose keys are headings holds columns, as pandas writes them. Any other is by topic."""
    if any(isinstance(value, str) for value in source.values()) or kind.count_headings(islice(source, 8)) < 2:
        return source
    import pandas

    try:
        return from_frame(pandas.DataFrame(dict(source)), name)
    except ValueError as error:
        raise UserError(f"{name}: the columns do not make a table ({error}); give each a cell for every row") from None


def from_frame(frame: Any, name: str) -> Records:
    columns = list(frame.columns)
    return Records(name, columns, lambda at: frame.iloc[:, at].tolist(), lambda row: f"{name}, row {frame.index[row]}")


def from_items(items: list[Any], kind: RecordKind, name: str, place: RowNamer) -> Records:
    """Read mappings and named tuples by their names, and plain tuples by position. A string is a bare query."""
    if len(set(map(type, items))) == 1 and isinstance(items[0], tuple | list):  # Millions of results need no dicts.
        headings = getattr(items[0], "_fields", kind.columns)
        if set(map(len, items)) == {len(headings)}:
            return Records(name, headings, lambda at: [item[at] for item in items], place)
    mappings = []
    for row, item in enumerate(items):
        if isinstance(item, tuple | list) and len(item) == len(headings := getattr(item, "_fields", kind.columns)):
            item = dict(zip(headings, item, strict=True))
        elif isinstance(item, str) and "query" in kind.columns:
            item = {"query": item}
        elif not isinstance(item, dict | Mapping):
            raise UserError(f"{place(row)}: {item!r:.80} is not a record; give each its {', '.join(kind.columns)}")
        mappings.append(item)
    keys = list(dict.fromkeys(chain.from_iterable(mappings)))
    return Records(name, keys, lambda at: [item.get(keys[at]) for item in mappings], place)


def from_rows(
    headings: list[str], rows: Iterable[Row], path: str, least: int = 2, joiner: str = "", remedy: str = ""
) -> Records:
    """Gather rows that have `least` cells or more. With a `joiner`, the last column takes the rest of its row."""
    width = len(headings)
    lines: list[int] = []
    held: list[str] = []  # These are the cells of all the rows, end to end.
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < least or (not joiner and any(map(str.strip, cells[width:]))):
                raise UserError(
                    f"{path}:{line}: {' '.join(trim_cells(cells))[:80]!r} does not have the {width} columns "
                    f"{some_of(headings)}. Correct or remove it{remedy}."
                )
            rest = joiner.join(cells[width - 1 :]).rstrip(f"{joiner} ")
            cells = [*cells[: width - 1], rest, *[""] * width][:width]
        lines.append(line)
        held += cells
    column_at = cache(lambda at: list(map(str.strip, held[at::width])))
    return Records(path, headings, column_at, lambda row: f"{path}:{lines[row]}")
