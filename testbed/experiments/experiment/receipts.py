"""Finished work is reused only if it is current. A hidden receipt beside it has digests of its inputs and of itself."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from testbed.experiments.experiment.plan import Variant
from testbed.formats.datasets import is_dataset
from testbed.formats.documents.sources import list_files
from testbed.formats.outputs import Output
from testbed.machine.world import world
from testbed.pipeline.fingerprints import digest_source, digest_value
from testbed.pipeline.named_inputs import code_files, data_files, files_under, other_indexes
from testbed.storage.manifest import read_manifest

_PACKAGE = Path(__file__).parents[2]
_NOT_FOR_INDEXING = ("cli", "ecosystem", "engine", "experiments", "learning", "models", "query")
_RECEIPT = re.compile(rb"(\w{32}) (\w+)\n")


class Receipt:
    def __init__(self, work: Path) -> None:
        self._path = work.resolve().with_name(f".{work.resolve().name}.receipt")

    def read(self) -> tuple[str, str]:
        """Return the digests of the inputs and of the work. Both are empty if there is no receipt."""
        found = _RECEIPT.fullmatch(self._path.read_bytes()) if self._path.is_file() else None
        return (found[1].decode(), found[2].decode()) if found else ("", "")

    def write(self, inputs: str | None, work: str) -> None:
        """All ranks call this. Inputs that cannot be known get a digest that nothing matches."""
        Output(self._path, is_ours=lambda path: any(self.read())).write(lambda: f"{inputs or '0' * 32} {work}")


@cache
def _digest_code(left_out: tuple[str, ...]) -> str:
    """Digest the package's source. Its version would not do, because people edit a test-bed's models."""
    files = [file for file in sorted(_PACKAGE.rglob("*.py")) if file.relative_to(_PACKAGE).parts[0] not in left_out]
    return digest_value(list(map(digest_source, files)))


def library_versions() -> list[tuple[str, str]]:
    """Return the versions of Python, whose Unicode tables make the words, and of the libraries that we require."""
    required = [text for text in metadata.requires("cm5-testbed") or () if not re.search("'(dev|bench)'", text)]
    names = {re.split(r"[^\w.-]", text)[0] for text in required}
    installed = [next(iter(metadata.distributions(name=name)), None) for name in names]
    return [("python", sys.version), *sorted((str(each.name), str(each.version)) for each in installed if each)]


def variant_sources(variant: Variant) -> Iterator[tuple[str, str]]:
    """Yield each file or data set that a variant reads, with the kind of records that a data set would give."""
    learning = variant.train or variant.tune or {}
    yield from ((topics, "queries") for topics in (variant.topics, learning.get("topics")) if isinstance(topics, str))
    yield from ((qrels, "qrels") for qrels in (learning.get("qrels"), variant.tune and variant.qrels) if qrels)
    if isinstance(folds := learning.get("folds"), str) and not folds.isdecimal():
        yield folds, "qrels"
    for settings in variant.choices():
        yield from ((file, "qrels") for file in (*data_files(settings), *code_files(settings)))


def digest_run_inputs(variant: Variant, libraries: list[tuple[str, str]]) -> str | None:
    """Return None if the inputs cannot all be known: a user's code may read anything, and a pipe is read only once."""
    choices = variant.choices()
    files = [digest_source(*source) for source in dict.fromkeys(variant_sources(variant))]
    if None in files or any(map(code_files, choices)):
        return None
    paths = [*variant.indexes, *(variant.train or variant.tune or {}).get("index", ())]
    for source in (index for settings in choices for index in other_indexes(settings)):
        paths += [source] if isinstance(source, str) else source
    indexes = [read_manifest(Path(path)).identity() for path in paths]
    asked = variant.file_name, variant.indexes, variant.topics, variant.settings, variant.train, variant.tune
    return digest_value([asked, files, indexes, _digest_code(()), libraries])


def digest_index_inputs(sources: list[str], options: dict[str, Any], libraries: list[tuple[str, str]]) -> str | None:
    """Digest the sources' content, as a size and a time can outlive an edit. All ranks share the reading."""
    ranks = world()
    files = ranks.on_root(lambda: list_files(source for source in sources if not is_dataset(source)))
    if any(file.is_pipe for file in files):
        return None
    names = [*(file.path for file in files if file.size), *filter(is_dataset, sources)]
    embedded_from = (options[key] for key in ("encoder", "vectors", "docnos") if key in options)
    names += ranks.on_root(lambda: [file for path in embedded_from for file in files_under(path)])
    with ranks.local_section():
        mine = [digest_value([name, digest_source(name, "docs")]) for name in names[ranks.rank :: ranks.size]]
    # A sum is the same for any number of ranks.
    content = ranks.total(sum(int(digest, 16) for digest in mine))
    empty = [file.path for file in files if not (file.size or Path(file.path).name.startswith("."))]
    return ranks.on_root(
        lambda: digest_value([sources, options, content, empty, _digest_code(_NOT_FOR_INDEXING), libraries])
    )
