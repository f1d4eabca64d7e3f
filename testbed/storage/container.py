"""One HDF5 file holds a partition's arrays, and checksums guard it.

Datasets are flat, contiguous and aligned, so they are read by memory map. HDF5's user block, at the start of the
file, repeats where they lie and holds an XXH3 of each page after it:

    length of the table of contents (uint64), the table (JSON), zeros, the checksums (uint64 each, ending the block)

The manifest holds the user block's own checksum. So reading needs no HDF5 library and trusts no unchecked byte.
"""

import io
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from testbed.errors import DamagedIndexError
from testbed.storage.maps import GONE, check_map, map_bytes
from testbed.strings import PADDING

_PAGE, _PAGE_OF_FORMAT_1 = 1 << 14, 1 << 16  # A short list costs its whole page to verify.
_HDF5_OVERHEAD = 1 << 16  # This is far more than the datasets' metadata takes.


class FileChecksum(NamedTuple):
    """The manifest records each file's name, size and checksum."""

    file: str
    bytes: int
    head_bytes: int
    checksum: str  # It covers the first head_bytes.


class InMemory(FileChecksum):
    """This stands for a file that was never written, and holds its content."""

    content: np.ndarray


def _keep_in_memory(content: memoryview, head_bytes: int) -> InMemory:
    kept, pages = InMemory("", len(content), head_bytes, ""), mmap.mmap(-1, len(content))  # Pages are aligned.
    pages.write(content)
    kept.content = np.frombuffer(memoryview(pages).toreadonly(), np.uint8)
    return kept


def damage_error(path: Path, how: str) -> DamagedIndexError:
    return DamagedIndexError(f"{path} is damaged: {how}. Restore it from a copy, or build the index again.")


def write_file(path: Path, content: bytes | memoryview, head_bytes: int) -> FileChecksum:
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    return FileChecksum(path.name, len(content), head_bytes, xxh3_64_hexdigest(content[:head_bytes]))


def map_file(folder: Path, recorded: FileChecksum) -> np.ndarray:
    """Map a file to be read only, and verify its size and its header."""
    if isinstance(recorded, InMemory):
        return recorded.content
    path = folder / recorded.file
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size != recorded.bytes:
                raise damage_error(path, f"it has {size:,} bytes and should have {recorded.bytes:,}")
            content = map_bytes(file.fileno(), path)
    except OSError as error:
        if error.errno not in GONE:
            raise
        raise damage_error(path, "it is missing") from None
    if xxh3_64_hexdigest(content[: recorded.head_bytes].data) != recorded.checksum:
        raise damage_error(path, "its header fails its checksum")
    return content


def write_container(path: Path | None, arrays: dict[str, np.ndarray], attributes: dict[str, Any]) -> FileChecksum:
    import h5py

    most_bytes = sum(array.nbytes for array in arrays.values()) + _HDF5_OVERHEAD
    head_bytes = 1 << (2048 + len(orjson.dumps(attributes)) + 8 * (most_bytes // _PAGE + 1)).bit_length()
    # HDF5 lays the file out in memory and we write it: a full disk is then an ordinary error.
    image = io.BytesIO()
    places = {}
    with h5py.File(image, "w", userblock_size=head_bytes, alignment_threshold=1, alignment_interval=64) as file:
        for name, array in arrays.items():
            dataset = file.create_dataset(name, data=array, track_times=False)
            places[name] = [dataset.id.get_offset() or head_bytes, array.dtype.str, array.shape]
    image.seek(0, os.SEEK_END)
    image.write(bytes(2 * PADDING))  # Kernels read whole vectors.
    content = image.getbuffer()
    pages = [xxh3_64_intdigest(content[at : at + _PAGE]) for at in range(head_bytes, len(content), _PAGE)]
    contents = orjson.dumps({"arrays": places, "attributes": attributes, "page_bytes": _PAGE})
    content[: 8 + len(contents)] = len(contents).to_bytes(8, "little") + contents
    content[head_bytes - 8 * len(pages) : head_bytes] = np.array(pages, "<u8").tobytes()
    return write_file(path, content, head_bytes) if path else _keep_in_memory(content, head_bytes)


class Container:
    def __init__(self, folder: Path, recorded: FileChecksum) -> None:
        self.path = folder / recorded.file
        self._content = content = map_file(folder, recorded)
        contents = orjson.loads(content[8 : 8 + int(content[:8].view("<u8")[0])].tobytes())
        self.attributes: dict[str, Any] = contents["attributes"]
        self._places: dict[str, Any] = contents["arrays"]
        self.page_bytes: int = contents.get("page_bytes", _PAGE_OF_FORMAT_1)
        self._head_bytes, self._pages = recorded.head_bytes, content[recorded.head_bytes :].data
        self.first_page_address: int = content.ctypes.data + recorded.head_bytes
        self.verified, self.wanted = np.zeros((2, -(-len(self._pages) // self.page_bytes)), bool)
        self._checksums = content[recorded.head_bytes - 8 * len(self.verified) : recorded.head_bytes].data.cast("Q")

    def check_file(self) -> None:
        check_map(self._content)

    def view_unverified(self, name: str) -> np.ndarray:
        """Return an array whose parts the caller verifies before it reads them."""
        offset, dtype, shape = self._places[name]
        return np.ndarray(shape, dtype, self._content, offset)

    def view_padded(self, name: str) -> np.ndarray:
        """Return an unverified array of bytes together with the bytes after it, which a vector may read."""
        offset, _, [size] = self._places[name]
        return self._content[offset : offset + size + 2 * PADDING]

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> np.ndarray:
        return self.verify(self.view_unverified(name))

    def verify(self, part: np.ndarray) -> np.ndarray:
        """Verify the pages of a part of the file, and return that part."""
        if part.nbytes:
            self._verify_bytes(part.ctypes.data - self.first_page_address, part.nbytes)
        return part

    def read(self, name: str, start: int, end: int) -> memoryview:
        """Return verified bytes of an array of bytes."""
        offset = self._places[name][0] - self._head_bytes + start
        self._verify_bytes(offset, end - start)
        return self._pages[offset : offset + end - start]

    def read_rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a verified copy of some rows of an array."""
        array = self.view_unverified(name)
        starts, size = (
            self._places[name][0] - self._head_bytes + rows.astype(np.int64) * array.strides[0],
            array.strides[0],
        )
        for within in (*range(0, size, self.page_bytes), size - 1):
            pages = (starts + within) // self.page_bytes
            self._verify_pages(pages[~self.verified[pages]].tolist())
        return array[rows]

    def _verify_bytes(self, offset: int, size: int) -> None:
        self._verify_pages(range(offset // self.page_bytes, (offset + size - 1) // self.page_bytes + 1))

    def _verify_pages(self, pages: Iterable[int]) -> None:
        verified, content, checksums, size = self.verified.data, self._pages, self._checksums, self.page_bytes
        for page in pages:
            if not verified[page]:
                if xxh3_64_intdigest(content[page * size : (page + 1) * size]) != checksums[page]:
                    raise damage_error(self.path, f"page {page:,} fails its checksum")
                verified[page] = True

    def verify_wanted(self) -> None:
        """Verify the pages that kernels have marked."""
        pages = self.wanted.nonzero()[0]
        self.wanted[pages] = False
        self._verify_pages(pages.tolist())

    def verify_all(self) -> None:
        self._verify_pages(range(len(self.verified)))
