"""Each row of a Parquet file, as Hugging Face and pandas write them, is read as a JSON object would be."""

from collections.abc import Iterator
from typing import Any

from testbed.errors import UserError
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.building import build_batches
from testbed.formats.documents.format import Format
from testbed.formats.documents.mappings import MappingReader
from testbed.formats.documents.vectors import convert_cells
from testbed.formats.files import open_parquet
from testbed.formats.term_weights import VECTOR_KEYS

_ROWS_AT_ONCE = 256
_BY_TERM = ("map", "struct")


class Parquet(Format):
    sequential = True

    def read(self, size: int) -> Iterator[DocumentBatch]:
        return build_batches(MappingReader(self.context, self.remarks).read_all(enumerate(self._rows())), size)

    def _rows(self) -> Iterator[dict[str, Any]]:
        path, file = self.stream.path, self.stream.file
        if not file.seekable():
            raise UserError(f"{path} is Parquet, which cannot be read from an archive or a pipe. Unpack it to a file.")
        with open_parquet(file, path) as table:
            keys = [one.name for one in table.schema_arrow if str(one.type).startswith(_BY_TERM)]
            rows = (row for rows in table.iter_batches(_ROWS_AT_ONCE, use_threads=False) for row in rows.to_pylist())
            yield from convert_cells(rows, [key for key in keys if key in VECTOR_KEYS])
