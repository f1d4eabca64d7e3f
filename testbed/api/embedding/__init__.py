"""An index's documents are given dense vectors. All ranks make the same call, and the index changes only at its end."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from testbed.api.changes import open_transaction
from testbed.api.embedding.arrays import GivenVectors
from testbed.api.embedding.encoding import EncodedVectors
from testbed.api.writing import Reading
from testbed.errors import UserError
from testbed.formats.vector_arrays import name_of, open_vectors, to_unit_length
from testbed.learning.encoders import describe_encoder
from testbed.machine.parcels import own_slice
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.pipeline.option import ANYTHING, DATA, FILE, SWITCH, TEXT, Declared, option, whole_number
from testbed.storage.checkpoints import discard_checkpoints
from testbed.storage.dense_vectors import MOST_DIMENSIONS, Span, copy_vectors, list_spans, write_vectors
from testbed.storage.manifest import Embedding, Manifest, VectorRecord
from testbed.storage.partition import Partition
from testbed.storage.transaction import Transaction

_SIMILARITY = TEXT._replace(accepts=lambda value: value in ("cosine", "dot"), description="cosine or dot")


@dataclass(frozen=True)
class EmbedOptions(Declared):
    encoder: Any = option(None, FILE._replace(description="a name on the hub, or a folder"))
    vectors: Any = option(None, DATA._replace(description="a NumPy file or array"))
    docnos: Any = option(None, DATA._replace(description="a file or a list of docnos"))
    sources: Any = option(None, ANYTHING)
    similarity: str | None = option(None, _SIMILARITY)
    query_prompt: str | None = option(None, TEXT)
    document_prompt: str | None = option(None, TEXT)
    batch_size: int = option(32, whole_number(1))
    skip_unknown: bool = option(False, SWITCH)
    overwrite: bool = option(False, SWITCH)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.vectors is None) != (self.docnos is None):
            raise UserError("give the vectors (--from) together with their docnos (--docnos), one for each row")
        if self.vectors is not None and self.sources is not None:
            raise UserError("give either vectors (--from) or sources to encode, not both")


def _choose_embedding(path: Path, recorded: Embedding | None, options: EmbedOptions) -> Embedding:
    """Return how the vectors are to be made. What the user leaves open stays as the index has it."""
    if options.encoder is not None and recorded and not recorded.encoder and not options.overwrite:
        # Loading the encoder takes seconds, and could not change this answer.
        raise UserError(f"{path} has {recorded}, and these would be from an encoder. Replace all with --overwrite.")
    chosen = None if options.encoder is None else describe_encoder(os.fspath(options.encoder))
    if chosen and recorded and chosen.weights == recorded.weights and not options.overwrite:
        chosen = recorded._replace(encoder=chosen.encoder, revision=chosen.revision)  # Its folder may have moved.
    if options.overwrite and options.vectors is None and not chosen and recorded and recorded.encoder:
        now = describe_encoder(recorded.encoder, recorded.revision)  # It may have changed.
        chosen = recorded._replace(dimensions=now.dimensions, weights=now.weights)
    if options.vectors is not None:
        name = name_of(options.vectors, "vectors")
        dimensions = open_vectors(options.vectors, name).shape[1]
        chosen = chosen or Embedding(dimensions, recorded.similarity if recorded and not options.overwrite else "dot")
        if dimensions != chosen.dimensions:
            raise UserError(f"{name} has {dimensions:,} dimensions, and {chosen.encoder} gives {chosen.dimensions:,}")
    elif not (chosen := chosen or recorded) or not chosen.encoder:
        raise UserError("name an encoder with --encoder, or give vectors with --from and --docnos")
    given = {name: getattr(options, name) for name in ("similarity", "query_prompt", "document_prompt")}
    chosen = chosen._replace(**{name: value for name, value in given.items() if value is not None})
    if not chosen.encoder and (chosen.query_prompt or chosen.document_prompt):
        raise UserError("a prompt is for an encoder; name one with --encoder")
    if not _SIMILARITY.accepts(chosen.similarity):
        raise UserError(f"{chosen.encoder} compares by {chosen.similarity} distance; choose --similarity cosine or dot")
    if chosen.dimensions > MOST_DIMENSIONS:
        raise UserError(f"a vector may have {MOST_DIMENSIONS:,} dimensions, not {chosen.dimensions:,}; give one a row")
    if recorded and not options.overwrite and not chosen._replace(query_prompt=recorded.query_prompt).is_like(recorded):
        other = "from another state of that encoder" if str(chosen) == str(recorded) else chosen
        remedy = ", or name the --encoder that made these" * bool(recorded.encoder and not chosen.encoder)
        raise UserError(f"{path} has {recorded}, and these would be {other}. Replace all with --overwrite{remedy}.")
    return chosen


def _write_spans(
    change: Transaction, manifest: Manifest, spans: list[Span], source: GivenVectors | EncodedVectors
) -> tuple[dict[Span, VectorRecord], int]:
    """Write a file for each span that has new vectors. Return those files, and how many vectors are new."""
    embedding, written, count, partition = manifest.embedding, {}, 0, None
    assert embedding is not None
    with progress("Writing vectors", " files") as show:
        for done, span in enumerate(spans, 1):
            world().stop_if_another_failed()
            if not partition or partition.record is not manifest.partitions[span.partition]:
                partition = Partition(change.folder, manifest.partitions[span.partition])
            documents, new = source.vectors_for(partition, span)
            if len(documents):
                vectors, rows = np.zeros((span.high - span.low, embedding.dimensions), np.float32), documents - span.low
                present = copy_vectors(partition.vector_files, np.arange(span.low, span.high), vectors)
                new = to_unit_length(new) if embedding.similarity == "cosine" else new
                if changed := int((~present[rows] | (vectors[rows] != new).any(axis=1)).sum()):
                    vectors[rows], present[rows], count = new, True, count + changed
                    written[span] = write_vectors(change, span.low, vectors, present)
            show(done, len(spans))
    return written, count


def embed(path: Path, options: EmbedOptions, reading: Reading) -> int:
    """Return how many documents were given a new vector."""
    ranks = world()
    with open_transaction(path) as (change, manifest):
        embedding = ranks.on_root(lambda: _choose_embedding(path, manifest.embedding, options))
        records = [record._replace(vectors=()) if options.overwrite else record for record in manifest.partitions]
        manifest = manifest._replace(partitions=records, embedding=embedding)
        spans = list_spans(records, embedding.dimensions)
        if options.vectors is None:
            spans = [span for span in spans if span.missing]
        own = spans[own_slice(len(spans))]
        source: GivenVectors | EncodedVectors
        if options.vectors is None:
            source = EncodedVectors(path, manifest, embedding)
            source.encode(spans, options.sources, reading, options.batch_size)
        else:
            source = GivenVectors(options.vectors, options.docnos)
            source.find(path, records, own, reading, options.skip_unknown)
        with ranks.local_section():
            written, count = _write_spans(change, manifest, own, source)
        files = [{file.low: file for file in record.vectors} for record in records]
        for theirs in ranks.allgather(written):
            for span, file in theirs.items():
                files[span.partition][span.low] = file
        records = [
            record._replace(vectors=tuple(by_low[low] for low in sorted(by_low)))
            for record, by_low in zip(records, files, strict=True)
        ]
        change.commit(manifest._replace(partitions=records))
        if options.vectors is None or not any(span.missing for span in list_spans(records, embedding.dimensions)):
            ranks.on_root(lambda: discard_checkpoints(path))
    return int(ranks.sum(np.array([count]))[0])
