"""Parquet files, as Hugging Face and pandas write them. Each row is read as a JSON object would be."""

from collections.abc import Iterator
from typing import Any

from testbed.errors import UserError
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.documents.format import Format
from testbed.formats.documents.mappings import MappingReader

_ROWS_AT_ONCE = 256


class Parquet(Format):
    sequential = True

    def read(self, size: int) -> Iterator[DocumentBatch]:
        return MappingReader(self.context, self.remarks).batches(enumerate(self._rows()), size)

    def _rows(self) -> Iterator[dict[str, Any]]:
        path, file = self.stream.path, self.stream.file
        try:
            import pyarrow
            import pyarrow.parquet
        except ImportError:
            raise UserError(f"{path} is a Parquet file, which needs pyarrow: pip install '.[parquet]'") from None
        if not file.seekable():
            raise UserError(f"{path} is Parquet, which cannot be read from an archive or a pipe. Unpack it to a file.")
        try:
            # Without a buffer of its own, pyarrow would hold a whole row group, which may be the whole file.
            table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            for rows in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                yield from rows.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise UserError(f"{path}: cannot read this as Parquet ({error}). Is it cut short?") from None
