"""The files of an index are recognised by their names and their folder, without opening the index."""

import os
import re
from pathlib import Path

MANIFEST, LOCK = "manifest.json", "writer.lock"
KIND = "cm5-testbed index"
PARTITION_FILE = re.compile(r"part-[0-9a-f]{24}\.\w+")


def is_index(folder: Path) -> bool:
    """Return whether the folder has a manifest of ours, sound or not."""
    path = folder / MANIFEST
    return path.is_file() and (KIND.encode() in path.read_bytes() or any(folder.glob("part-*.h5")))


def is_index_file(path: Path) -> bool:
    """Return whether an index has a file at this path or may need to make one there."""
    places = (path.absolute(), Path(os.path.realpath(path)))
    return any(_is_reserved(step) for place in places for step in (place, *place.parents))


def _is_reserved(path: Path) -> bool:
    if path.name in (MANIFEST, LOCK):
        # An index that is being built, or that has lost its manifest, counts too.
        return is_index(path.parent) or (path.parent / LOCK).exists() or any(path.parent.glob("part-*.h5"))
    return bool(PARTITION_FILE.fullmatch(path.name))
