"""Digests of what a run reads. They show later whether the same settings still mean the same run."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from xxhash import xxh3_128

from testbed.api.file_settings import file_and_pairs
from testbed.formats.datasets import is_dataset, records
from testbed.formats.digests import digest_chunks, digest_file
from testbed.formats.files import PathLike, unreadable
from testbed.machine.world import world
from testbed.text.stop import STOP_LISTS

_FILE_SETTINGS = ("stop", "thesaurus", "judgments", "rerank", "clusters", "profiles")
_CODE_SETTINGS = ("model", "position")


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


def code_files(settings: Mapping[str, Any]) -> list[str]:
    """Return the Python files that the settings name as `file.py:function`."""
    methods = [method for method in map(settings.get, _CODE_SETTINGS) if isinstance(method, str)]
    return [method.partition(".py:")[0] + ".py" for method in methods if ".py:" in method]


def data_files(settings: Mapping[str, Any]) -> Iterator[str]:
    """Yield the files and data sets that the settings name, without their parameters."""
    for name in _FILE_SETTINGS:
        value = settings.get(name)
        if isinstance(value, str | os.PathLike) and not (name == "stop" and _is_word_list(value)):
            yield file_and_pairs(os.fspath(value))[0]


def _is_word_list(stop: PathLike) -> bool:
    """A built-in list wins over a file of its name, but a file wins over a language or words with commas."""
    return isinstance(stop, str) and (stop == "auto" or stop.lower() in STOP_LISTS or not os.path.exists(stop))  # noqa: PTH110


def digest_files(settings: Mapping[str, Any]) -> dict[str, str | None]:
    """Digest each file that the settings name. All ranks call this, and it costs nothing if there is no file."""
    files = [*code_files(settings), *data_files(settings)]
    return world().on_root(lambda: {file: digest_source(file) for file in files}) if files else {}
