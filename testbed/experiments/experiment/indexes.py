"""An experiment builds its indexes, or makes sure that those at their paths are what its file describes."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from testbed.api.index import Index, build, embed
from testbed.api.writing import Reading
from testbed.errors import UserError, count_noun, notes
from testbed.experiments.experiment.plan import EMBEDDING_KEYS
from testbed.experiments.experiment.receipts import Receipt, digest_index_inputs
from testbed.formats.outputs.drafts import scratch_folder
from testbed.formats.outputs.index_files import is_index
from testbed.machine.world import world
from testbed.pipeline.fingerprints import digest_value
from testbed.storage.manifest import read_manifest


def make_index(path: Path, building: dict[str, Any], out: Path, libraries: list[tuple[str, str]]) -> None:
    """Build or check an index. Only one that an experiment built, and nobody has changed, is ever replaced."""
    options = dict(sorted(building.items()))
    given = options.pop("sources")
    sources = [given] if isinstance(given, str) else given
    inputs = digest_index_inputs(sources, {key: options[key] for key in options if key != "memory"}, libraries)
    embedding = {key: options.pop(key) for key in EMBEDDING_KEYS if key in options}
    identity = world().on_root(lambda: read_manifest(path).identity() if is_index(path) else None)
    built_from, built = world().on_root(Receipt(path).read)
    if identity in (None, built):
        if identity is None or inputs != built_from:
            index = build(path, sources, overwrite=identity is not None, **options)
            Receipt(path).write(inputs, index.snapshot.manifests[0].identity())
            notes.info(f"Built {path}: {count_noun(len(index), 'document')}.")
        if embedding:  # This resumes an earlier job, or finds that nothing is left to do.
            reading = {key: options[key] for key in Reading._fields if key in options}
            index = embed(path, sources=None if "vectors" in embedding else sources, **embedding, **reading)
            Receipt(path).write(inputs, index.snapshot.manifests[0].identity())
        return
    if embedding:
        raise UserError("an experiment embeds only an index that it built. Remove this one, or give only its path.")
    # This receipt is kept among the results, because one beside the index would let a later experiment replace it.
    checked = Receipt(out / "indexes" / digest_value(str(path)))
    if world().on_root(checked.read) != (inputs, identity):
        notes.info(f"{path} is not as an experiment built it, so its sources are indexed afresh to check it.")
        _check_against_sources(path, sources, options, out)
        checked.write(inputs, str(identity))


def _check_against_sources(path: Path, sources: list[str], options: dict[str, Any], out: Path) -> None:
    with ExitStack() as held:
        scratch = world().on_root(lambda: held.enter_context(scratch_folder(out, "index")))
        difference = next(_differences(Index(path), build(scratch / "index", sources, **options)), None)
    if difference:
        raise UserError(
            f"the index that is there has {difference}. Remove it to have it built as the file states, "
            "or give only its path to use it as it is."
        )


def _differences(found: Index, stated: Index) -> Iterator[str]:
    if stated.snapshot.manifests[0].store_text and not found.snapshot.manifests[0].store_text:
        yield "no stored text, but the file states store_text"
    # An index of release 0.1.0 names no language, and has English rules.
    ours, theirs = ({"language": "english", "content": "positions"} | index.stats() for index in (stated, found))
    for name in ("case", "stem", "language", "content", "fields", "documents", "words"):
        if (has := _spell(theirs[name])) != (wanted := _spell(ours[name])):
            yield f"{name} {has}, but the file's sources and options give {wanted}"
    for listing, name in ((Index.documents, "documents"), (Index.vocabulary, "words")):
        if not all(map(np.array_equal, listing(found), listing(stated))):
            yield f"other {name} than the file's sources and options give"
    if not found.snapshot.analysis.legacy:  # Release 0.1.0 kept no values.
        for name in sorted({*ours["values"], *theirs["values"]}):
            has_both = name in ours["values"] and name in theirs["values"]
            if not (has_both and np.array_equal(found.values(name), stated.values(name), equal_nan=True)):
                yield f"other values of {name} than the file's sources give"


def _spell(value: Any) -> str:
    return ",".join(sorted(value)) if isinstance(value, list) else str(value)
