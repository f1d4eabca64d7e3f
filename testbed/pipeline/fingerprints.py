"""Digests of what a run reads show later whether the same settings still mean the same run."""

import os
from collections.abc import Mapping
from typing import Any

from xxhash import xxh3_128

from testbed.formats.datasets import is_dataset, records
from testbed.formats.digests import digest_chunks, digest_file
from testbed.formats.files import unreadable
from testbed.inputs import PathLike
from testbed.machine.world import world
from testbed.pipeline.named_inputs import code_files, cross_encoders, data_files


def digest_value(value: Any) -> str:
    """Digest text, numbers and the built-in containers of them."""
    return xxh3_128(ascii(value).encode()).hexdigest()


def digest_source(source: PathLike, kind: str = "qrels") -> str | None:
    """Digest a file's bytes, or a data set's records of this kind. A pipe or a missing file gives None."""
    if is_dataset(source):
        return digest_chunks(ascii(record).encode() for record in records(source, kind))
    if not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return None
    try:
        return digest_file(source)
    except OSError as error:
        raise unreadable(source, error) from None


def hub_commits(settings: Mapping[str, Any]) -> dict[str, str]:
    """Map each cross-encoder from the hub to the commit that was loaded, unless its name gives one already."""
    if not (names := cross_encoders(settings)):
        return {}
    from testbed.learning.encoders import hub_commit, split_commit

    commits = world().on_root(lambda: {name: hub_commit(name) for name in names if not split_commit(name)[1]})
    return {name: commit for name, commit in commits.items() if commit}


def digest_files(settings: Mapping[str, Any]) -> dict[str, str | None]:
    """Digest each file that the settings name. All ranks call this, and it costs nothing if there is no file."""
    files = [*code_files(settings), *data_files(settings)]
    return world().on_root(lambda: {file: digest_source(file) for file in files}) if files else {}
