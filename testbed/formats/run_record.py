"""RUN.json lies beside a run, and records how it was made."""

import os
from pathlib import Path
from typing import Any

import orjson

from testbed.errors import notes
from testbed.inputs import PathLike, note_input, note_kind


def record_path(run: PathLike) -> Path:
    return Path(f"{os.fspath(run)}.json")


def read_record(run: PathLike) -> dict[str, Any]:
    """Return the record beside a run, which is empty if there is none."""
    if not os.path.isfile(path := record_path(run)):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return {}
    note_input(path)
    try:
        record = orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError:
        record = None
    if isinstance(record, dict) and isinstance(record.get("index", {}), dict):
        note_kind(path, "run")
        record.pop("kind", None)  # It marks the file, and says nothing of the run.
        return record
    notes.warning("%s is not a run's record, and is ignored", path)
    return {}
