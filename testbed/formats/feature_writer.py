"""Features for learning to rank are written as lines of SVMlight or of CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from testbed.formats.ranked_lists import RankedLists
from testbed.formats.run_writer import put_score, put_text
from testbed.native.buffers import address_in, bytes_of
from testbed.native.jit import kernel
from testbed.strings import PADDING, Strings, join_strings, offsets_of, strings_of

_ROWS_AT_ONCE = 1 << 12
_LONGEST_NUMBER = 24

_Cells = tuple[Strings, np.ndarray]  # These are some texts, and the index of each row's among them.


class FeatureTable(NamedTuple):
    """It has a row of `values` for each model, and a column for each result."""

    lists: RankedLists
    labels: np.ndarray | None
    values: np.ndarray


@kernel
def _format(texts: Strings, before: np.ndarray, values: np.ndarray, after: np.ndarray, out: np.ndarray) -> int:
    """Write each row's texts, its values and more texts. Text i is the one that goes before each value of model i."""
    at = bytes_of(out)
    for row in range(values.shape[1]):
        for column in range(len(before)):
            at = put_text(at, texts, before[column, row])
        for model in range(len(values)):
            at = put_score(put_text(at, texts, model), values[model, row])
        for column in range(len(after)):
            at = put_text(at, texts, after[column, row])
    return address_in(at) - address_in(bytes_of(out))


def _lines(
    separators: list[str], before: list[_Cells], values: np.ndarray, after: list[_Cells]
) -> Iterator[memoryview]:
    tables = [_texts(separators), *(texts for texts, _ in before + after)]
    texts, firsts = join_strings(tables), offsets_of(np.array([table.size for table in tables]))
    indexes = np.array([first + own for first, (_, own) in zip(firsts[1:], before + after, strict=False)])
    lengths, for_numbers = np.diff(texts.starts), len("".join(separators)) + _LONGEST_NUMBER * len(values)
    for first in range(0, values.shape[1], _ROWS_AT_ONCE):
        some, own = (array[:, first : first + _ROWS_AT_ONCE].copy() for array in (indexes, values))
        out = np.empty(int(lengths[some].sum()) + for_numbers * own.shape[1] + PADDING, np.uint8)
        yield out[: _format(texts, some[: len(before)], own, some[len(before) :], out)].data


def _texts(texts: Iterable[str]) -> Strings:
    return strings_of([text.encode() for text in texts])


def _by_topic(lists: RankedLists, texts: Iterable[str]) -> _Cells:
    return _texts(texts), np.repeat(np.arange(len(lists.topics)), np.diff(lists.offsets))


def _by_label(labels: np.ndarray, form: str) -> _Cells:
    distinct, indexes = np.unique(labels, return_inverse=True)
    return _texts(map(form.format, distinct.tolist())), indexes


def svmlight_lines(features: FeatureTable, qids: Iterable[int]) -> Iterator[memoryview]:
    """Yield `label qid:N 1:value 2:value # topic docno`. A label is 0 if there are no judgments."""
    lists, labels, values = features
    rows = np.arange(len(lists.scores))
    before = [_by_label(rows * 0 if labels is None else labels, "{} "), _by_topic(lists, map("qid:{}".format, qids))]
    after = [_by_topic(lists, map(" # {} ".format, lists.topics)), (lists.docnos, rows), (_texts("\n"), rows * 0)]
    return _lines([f" {number}:" for number in range(1, len(values) + 1)], before, values, after)


def csv_row(cells: Iterable[str]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="").writerow(cells)
    return text.getvalue()


def csv_lines(features: FeatureTable) -> Iterator[memoryview]:
    """Yield the topic, the docno, the label if there is one, and the values."""
    (lists, labels, values), docnos = features, features.lists.docnos
    if np.isin(docnos.text[docnos.starts[0] : docnos.starts[-1]], list(b',"')).any():
        docnos = _texts(csv_row([docno]) for docno in docnos.decode())
    rows = np.arange(docnos.size)
    before = [_by_topic(lists, (csv_row([topic, ""]) for topic in lists.topics)), (docnos, rows)]
    before += [] if labels is None else [_by_label(labels, ",{}")]
    return _lines([","] * len(values), before, values, [(_texts("\n"), rows * 0)])
