"""An output is not given a suffix that promises another format."""

from collections.abc import Collection
from pathlib import Path

from testbed.errors import UserError
from testbed.formats.outputs import compression_of
from testbed.inputs import PathLike

# A suffix that is not here, such as .eval or .b=0.3, names no format, and so promises nothing.
_FORMATS = frozenset(
    f".{suffix}"
    for suffix in """
    csv tex md html htm xhtml xml json jsonl ndjson yaml yml toml tsv tab latex markdown rst adoc org typ ipynb
    pdf ps eps dvi rtf doc docx odt pages epub ppt pptx odp xls xlsx xlsm xlsb ods numbers
    png svg jpg jpeg gif tif tiff bmp webp
    parquet feather arrow orc avro pkl pickle npy npz h5 hdf5 mat rds rdata dta sav db sqlite sql
    zip tar tgz 7z rar z lz4 lzma br
    """.split()
)


def check_suffix(path: PathLike, written: Collection[str]) -> str:
    """Return the suffix that precedes any compression. Refuse it if it names a format and is not among `written`."""
    name = Path(path)
    suffix = Path(name.stem if compression_of(name) else name).suffix.lower()
    if suffix not in written and suffix in _FORMATS:
        raise UserError(f"{path}: this cannot be written as {suffix}; choose a suffix from {', '.join(written)}")
    return suffix
