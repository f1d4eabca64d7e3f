"""An unfinished `embed` keeps its checkpoints in the index's folder. Each is named after its partition's file."""

import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from testbed.formats.outputs.index_files import PARTITION_FILE

CHECKPOINTS = ".embedding"
_NAME = re.compile(rf"[0-9a-f]{{32}}\.({PARTITION_FILE.pattern})\.piece")


def checkpoint_path(index: Path, digest: str, partition_file: str) -> Path:
    return index / CHECKPOINTS / f"{digest}.{partition_file}.piece"


def discard_checkpoints(index: Path, partition_files: Container[str] = ()) -> None:
    """Remove all checkpoints but those of these partitions."""
    with suppress(OSError):
        for path in (index / CHECKPOINTS).iterdir():
            if (name := _NAME.fullmatch(path.name)) and name[1] not in partition_files:
                path.unlink()
        (index / CHECKPOINTS).rmdir()
