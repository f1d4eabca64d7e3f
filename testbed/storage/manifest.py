"""The manifest is the one small file that says what an index is. An index changes only when it is replaced.

It is a JSON object with the keys of `Manifest`. Its checksum is the XXH3-64 of the other keys, written as UTF-8 JSON
with sorted keys and no spaces. It has no floats, whose spelling could vary.

A key or a value that a release does not know makes it refuse the index. So a later release may add a feature under
the same format number, and only the indexes that use it are closed to earlier ones.
"""

import errno
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_hexdigest

from testbed.errors import UserError
from testbed.formats.outputs.index_files import KIND, MANIFEST
from testbed.inputs import note_input
from testbed.storage.container import FileChecksum, damage_error
from testbed.storage.weights import UNITS
from testbed.text.analysis import Analysis
from testbed.text.languages import LANGUAGES
from testbed.text.stemmer_releases import Stemming, installed_stemming

FORMAT = 2  # Every manifest is written in this format. Format 1 is still read.
REBUILD = "build the index again"
POSITIONS, COUNTS, WEIGHTS = "positions", "counts", "weights"  # An index holds one of these for each term and document.


class Embedding(NamedTuple):
    """This says how an index's dense vectors were made. Those of a user's own array have no encoder."""

    dimensions: int
    similarity: str  # For "cosine" the stored vectors have unit length. For "dot" they are as they came.
    encoder: str | None = None  # This is a name on the hub, or an absolute path.
    revision: str | None = None  # This is the hub's commit.
    weights: str | None = None  # This is a digest of the encoder's weights, tokenizer and pooling.
    query_prompt: str = ""
    document_prompt: str = ""

    def is_like(self, other: "Embedding") -> bool:
        """Return whether two sets of vectors can be compared. It does not matter where the encoder is kept."""
        return self._replace(encoder=other.encoder, revision=other.revision) == other

    def __str__(self) -> str:
        prompts = f", with the prompts {self.query_prompt!r} and {self.document_prompt!r}"
        return (
            f"{self.similarity} vectors of {self.dimensions:,} dimensions from {self.encoder or 'an array'}"
            + prompts * bool(self.query_prompt or self.document_prompt)
        )


class VectorRecord(NamedTuple):
    """This file has the dense vectors of a partition's documents low:high, but for `missing` of them."""

    seal: FileChecksum
    low: int
    high: int
    missing: int


class PartitionRecord(NamedTuple):
    seal: FileChecksum
    stored: int  # The file has this many documents, deleted ones included.
    documents: int
    words: int  # A term vector has one for each term, whatever its weight.
    deleted: FileChecksum | None = None  # This file has a bit for each stored document, the first lowest.
    positions: bool = True
    length: int | None = None  # Term vectors have this total length, which is in units if they are `fractional`.
    fractional: bool = False
    vectors: tuple[VectorRecord, ...] = ()

    def files(self) -> list[str]:
        return [seal.file for seal in (self.seal, self.deleted, *(file.seal for file in self.vectors)) if seal]


def total_length(records: Iterable[PartitionRecord]) -> float:
    """Return the sum of the live documents' lengths. It is an int if it is whole."""
    units = sum((one.words if one.length is None else one.length) * (1 if one.fractional else UNITS) for one in records)
    return units / UNITS if units % UNITS else units // UNITS


class Manifest(NamedTuple):
    analysis: Analysis
    store_text: bool
    fields: list[str] | None  # --fields chose these, and `add` reads the same.
    partitions: list[PartitionRecord]
    format: int = FORMAT  # The manifest was read in this format.
    reading: dict[str, Any] | None = None  # This is {"docno": its key or None}, or None if 0.1.0 built the index.
    stemming: Stemming | None = None  # This is None if there is no stemmer, or 0.1.0 built the index.
    content: str = POSITIONS
    embedding: Embedding | None = None

    def with_stemming(self) -> "Manifest":
        """Record the installed stemmer, if this is the manifest of a new index."""
        if self.stemming or self.analysis.legacy:
            return self
        return self._replace(stemming=installed_stemming(self.analysis.stem))

    def _content(self) -> dict[str, Any]:
        plain = orjson.loads(orjson.dumps(self, default=lambda record: record._asdict()))
        # These keys are not in the files of 0.1.0, whose identities must not change.
        _drop_defaults(plain, Manifest, "reading", "stemming", "content", "embedding")
        for partition in plain["partitions"]:
            _drop_defaults(partition, PartitionRecord, "positions", "length", "fractional", "vectors")
        return {"kind": KIND, **plain, "analysis": self.analysis.options()}

    def identity(self) -> str:
        """Return the checksum that the file has, which names this state of the index in a run's record."""
        return _checksum(self._content())

    def encode(self) -> bytes:
        """Return the file's bytes. A changed index takes the present format, since its new partitions have it."""
        content = self.with_stemming()._replace(format=FORMAT)._content()
        return orjson.dumps(content | {"checksum": _checksum(content)}, option=orjson.OPT_INDENT_2) + b"\n"


def _drop_defaults(plain: dict[str, Any], record: Any, *keys: str) -> None:
    for key in keys:
        if plain[key] in (record._field_defaults[key], []):  # JSON makes a list of an empty tuple.
            del plain[key]


def _checksum(content: dict[str, Any]) -> str:
    return xxh3_64_hexdigest(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))


def _partition_from(part: dict[str, Any]) -> PartitionRecord:
    files: dict[str, Any] = {name: part[name] and FileChecksum(**part[name]) for name in ("seal", "deleted")}
    vectors = (VectorRecord(**file | {"seal": FileChecksum(**file["seal"])}) for file in part.get("vectors", ()))
    return PartitionRecord(**part | files)._replace(vectors=tuple(vectors))


def _manifest_from(content: dict[str, Any]) -> Manifest:
    return Manifest(
        Analysis(**{"language": None} | content["analysis"]),
        content["store_text"],
        content["fields"],
        list(map(_partition_from, content["partitions"])),
        content["format"],
        content.get("reading"),
        Stemming(**content["stemming"]) if "stemming" in content else None,
        content.get("content", POSITIONS),
        embedding=Embedding(**content["embedding"]) if "embedding" in content else None,
    )


def _has_known_values(manifest: Manifest) -> bool:
    return (
        manifest.content in (POSITIONS, COUNTS, WEIGHTS)
        and manifest.analysis.case in ("fold", "keep", "exact")
        and manifest.analysis.language in (None, *LANGUAGES)
        and set(manifest.reading or ()) <= {"docno"}
        and (not manifest.embedding or manifest.embedding.similarity in ("cosine", "dot"))
    )


def _read_latest(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        if error.errno != errno.ESTALE:
            raise
    return path.read_bytes()  # On NFS, another host replaced the file after it was opened here.


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        if any(folder.glob("part-*.h5")):
            raise damage_error(path, "it is missing")
        if folder.is_file():
            raise UserError(f"{folder} is a file, and an index is a folder. Name the INDEX that `testbed index` built.")
        raise UserError(f"there is no index at {folder}. Build one with `testbed index {folder} SOURCE...`.")
    try:
        content = orjson.loads(_read_latest(path))
        newer, checksum = content["format"] > FORMAT, content.pop("checksum", None)
    except (orjson.JSONDecodeError, KeyError, TypeError):
        raise damage_error(path, "it is not a manifest") from None
    if newer:
        raise UserError(
            f"{folder} has index format {content['format']}, but this version reads {FORMAT}. Upgrade cm5-testbed."
        )
    if checksum != _checksum(content):
        raise damage_error(path, "it fails its checksum")
    try:
        manifest = _manifest_from(content)
    except TypeError:  # A record has an unknown key.
        manifest = None
    if manifest is None or manifest.identity() != checksum or not _has_known_values(manifest):
        raise UserError(f"{folder} uses a feature that this version does not know. Upgrade cm5-testbed.")
    for name in (MANIFEST, *(name for partition in manifest.partitions for name in partition.files())):
        note_input(folder / name)  # Its name alone would not give away a hard link to it.
    return manifest
