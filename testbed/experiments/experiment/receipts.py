"""Knowing whether finished work may be reused. A receipt beside it has digests of its inputs and of itself."""

from functools import cache
from pathlib import Path
from typing import Any

import orjson
from xxhash import xxh3_128

from testbed.experiments.inputs import files_named, texts_in
from testbed.formats.datasets import is_dataset
from testbed.formats.documents.sources import list_files
from testbed.formats.files import PathLike
from testbed.formats.outputs.drafts import write_whole
from testbed.storage.manifest import read_manifest
from testbed.version import __version__


def _digest(*parts: Any) -> str:
    return xxh3_128(orjson.dumps(parts, default=str)).hexdigest()


def content_digest(*paths: PathLike) -> str | None:
    """None if a file is missing."""
    digest = xxh3_128()
    for path in map(Path, paths):
        if not path.is_file():
            return None
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()


@cache
def _program() -> tuple[str, str | None]:
    """The source counts as well as the version: people edit a test-bed's models."""
    return __version__, content_digest(*sorted(Path(__file__).parents[2].rglob("*.py")))


def run_inputs(description: Any, indexes: list[str]) -> str:
    """Of a run's settings, the content of every file that they name, its indexes and this program."""
    files = [content_digest(path) for path in files_named(description)]
    return _digest(description, files, [read_manifest(Path(path)).identity() for path in indexes], _program())


def index_inputs(building: dict[str, Any]) -> str:
    """Sources are known by size and time of change, as reading them would cost much of what a build does."""
    local = [source for source in texts_in(building["sources"]) if not is_dataset(source)]
    files = [(file.path, file.size, Path(file.path).stat().st_mtime_ns) for file in list_files(local) if file.size]
    return _digest(building, files)


class Receipt:
    def __init__(self, work: Path) -> None:
        self._path = work.resolve().with_name(f".{work.resolve().name}.receipt")

    def read(self) -> tuple[str, str]:
        """The digests of the inputs and of the output; empty if there are none."""
        inputs, _, output = (self._path.read_text("latin-1") if self._path.is_file() else "").strip().partition(" ")
        return inputs, output

    def write(self, inputs: str, output: str | None) -> None:
        with write_whole(self._path) as file:
            file.write(f"{inputs} {output}\n".encode())
