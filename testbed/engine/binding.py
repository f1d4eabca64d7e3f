"""A model, compiled and supplied with the columns of one corpus."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.options import TermCounts
from testbed.errors import UserError, notes
from testbed.machine.world import world
from testbed.models.compiler import Loop, compile_part, constants_for, evaluate
from testbed.models.interface import Weighting
from testbed.models.statistics import Collection, Term

_COMPILED_PARTS = ("weight", "norm", "addend", "field_frequency")
_FIXED_POINT = 1 << 20


class BoundModel(NamedTuple):
    model: Weighting
    collection: Collection
    loops: dict[str, Loop]
    constants: np.ndarray  # of the weight
    columns: dict[str, np.ndarray]
    scales: np.ndarray | None  # each document's sum is multiplied by this; given together with the addends
    addends: np.ndarray | None
    prunes: bool


def _mean(corpus: Corpus, values: np.ndarray) -> float:
    """Summed in fixed point, so that it is the same on any number of ranks."""
    values = np.nan_to_num(values[corpus.shard.live].astype(np.float64), nan=0, posinf=0)
    whole = np.floor(values)
    parts = [whole.astype(np.int64).sum(), np.rint((values - whole) * _FIXED_POINT).astype(np.int64).sum()]
    wholes, fractions = world().sum(np.array(parts, np.int64)).tolist()
    return (wholes + fractions / _FIXED_POINT) / max(corpus.collection.size, 1)


@lru_cache(maxsize=256)
def _is_monotone(loop: Loop, constants: bytes, name: str) -> bool:
    """A false declaration, or parameters that make it false, would change the run. So try it on a grid."""
    values = np.frombuffer(constants).copy()
    size, words, mean = values[:3]
    tf, length = np.meshgrid([0.05, 0.5, 1, 2, 3, 5, 10, 30, 1000], np.ceil(mean * 2.0 ** np.arange(-8, 9)))
    for df in (1, size / 100 + 1, size):
        term = Term(min(2 * df, words), df, 1000)
        weights = np.maximum(evaluate(loop, values, {"tf": tf.ravel(), "length": length.ravel()}, term), 0).reshape(
            tf.shape
        )
        room = weights * (1 + 1e-6)
        if (room[:, 1:] < weights[:, :-1]).any() or (room[:-1] < weights[1:]).any():
            notes.warning(f"{name} is not monotone with these parameters, so it runs without pruning.")
            return False
    return True


def _per_document(corpus: Corpus, bound: BoundModel, part: str, absent: float) -> np.ndarray:
    if part not in bound.loops:
        return np.full(corpus.shard.size, absent, np.float32)
    values = evaluate(bound.loops[part], constants_for(bound.model, part, bound.collection), bound.columns)
    # Empty and deleted documents hold no term.
    values[(corpus.shard.lengths == 0) & ~np.isfinite(values) | ~corpus.shard.live] = absent
    if not np.isfinite(values).all():
        docno = corpus.shard.docnos.at(int(np.argmin(np.isfinite(values)))).decode()
        raise UserError(f"the model {bound.model} has no finite {part} for the document {docno}")
    return values


def _finishing(corpus: Corpus, bound: BoundModel, doc_length: bool) -> tuple[np.ndarray, np.ndarray]:
    with world().alone():
        norms = _per_document(corpus, bound, "norm", 1).astype(np.float64)
        if doc_length:
            norms *= np.sqrt(corpus.shard.lengths)
        scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms != 0)
        return scales.astype(np.float32), _per_document(corpus, bound, "addend", 0)


def bind(
    corpus: Corpus, model: Weighting, collection: Collection, doc_length: bool, of_terms: TermCounts | None = None
) -> BoundModel:
    """With `of_terms`, vector lengths use those counts and `collection` in place of the corpus's own."""
    with world().alone():
        loops = {part: compile_part(model, part) for part in _COMPILED_PARTS if part in model.parts}
        columns = {"length": corpus.shard.lengths}
    names = frozenset().union(*(loop.names for loop in loops.values()))
    weight = loops["weight"]
    if weight.names & {"vector_length", "mean_vector_length"}:
        raise UserError(f"{model.name}: vector lengths are made of the weights, so only a norm or addend can use them")
    if names & {"distinct", "max_tf", "mean_distinct"}:
        from testbed.engine.sweeps import document_counts

        columns |= document_counts(corpus)
        if "mean_distinct" in names and np.isnan(collection.mean_distinct):
            collection = collection._replace(mean_distinct=_mean(corpus, columns["distinct"]))
    constants = constants_for(model, "weight", collection)
    if names & {"vector_length", "mean_vector_length"}:
        from testbed.engine.sweeps import vector_lengths

        own = collection._replace(size=corpus.collection.size, words=corpus.collection.words)
        for_lengths = constants if of_terms else constants_for(model, "weight", own)
        columns["vector_length"] = vector_lengths(corpus, weight, for_lengths, columns, of_terms)
        if "mean_vector_length" in names and np.isnan(collection.mean_vector_length):
            collection = collection._replace(mean_vector_length=_mean(corpus, columns["vector_length"]))
    bound = BoundModel(model, collection, loops, constants, columns, None, None, False)
    if doc_length or "norm" in loops or "addend" in loops:
        key = (tuple(loops.values()), str(model), np.array(collection).tobytes(), doc_length, of_terms)
        scales, addends = corpus.remembered(key, lambda: _finishing(corpus, bound, doc_length))
        return bound._replace(scales=scales, addends=addends)
    if model.monotone and not weight.names & {"distinct", "max_tf"}:
        return bound._replace(prunes=_is_monotone(weight, constants.tobytes(), model.name))
    return bound
