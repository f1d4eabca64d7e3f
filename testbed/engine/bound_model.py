"""A model that has been compiled, and supplied with the statistics of one corpus."""

from functools import lru_cache
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.options import TermCounts
from testbed.errors import UserError, notes
from testbed.machine.world import world
from testbed.models.calling import ModelPart, Rows, WeightError, weigh_arrays
from testbed.models.compiler import Loop, compile_part, constants_for, fingerprint_part, place_of, run_in_python
from testbed.models.guarded_compiler import LOOPS
from testbed.models.interface import ARGUMENTS, Weighting
from testbed.models.statistics import Collection, Doc, Field, Term
from testbed.native.structs import Instance

_COMPILED_PARTS = ("weight", "bound", "bound_factor", "norm", "addend", "field_frequency")
_MEANS = ("mean_distinct", "mean_vector_length")
_FIXED_POINT = 1 << 20
_NO_TERM = Term(np.nan, np.nan, np.nan)
_Claim = tuple[Loop, bytes]  # This is a part of a model, with its constants.


class BoundModel:
    """All ranks make it together, as some statistics take a scan of the collection."""

    def __init__(
        self,
        corpus: Corpus,
        model: Weighting,
        loops: dict[str, Loop],
        collection: Collection,
        doc_length: bool,
        of_terms: TermCounts | None,
    ) -> None:
        self.model, self.loops, self.collection = model, loops, collection
        self._shard = shard = corpus.shard
        self.columns = {"length": shard.lengths}
        self._count_what_it_reads(corpus, of_terms)
        self.parts = {part: self._part(part, self.collection) for part in loops}
        # A document's sum is multiplied by its scale, and its addend is added. A model has both, or neither.
        self.scales: np.ndarray | None = None
        self.addends: np.ndarray | None = None
        self.factors: np.ndarray | None = None
        if doc_length or loops.keys() & {"norm", "addend", "bound_factor"}:
            key = (tuple(loops.values()), str(model), np.array(self.collection).tobytes(), doc_length, of_terms)
            self.scales, self.addends, self.factors = corpus.remembered(key, lambda: self._by_document(doc_length))
        # The screen calls this part: the weight itself if that is monotone, or else a bound that the model declares.
        self.screening_part = "bound" if "bound" in loops else "weight"
        claims = [
            (loops[part], constants_for(model, part, self.collection).tobytes())
            for part in ("weight", self.screening_part, "bound_factor")
            if part in loops
        ]
        self.is_bounded = (
            (model.monotone or "bound" in loops)
            and not loops[self.screening_part].reads & {"doc.distinct", "doc.max_tf", "doc.vector_length"}
            # Nothing bounds the tf that a hook gives, so the screen tries a huge one, on which a loop might not end.
            and not ("field_frequency" in loops and LOOPS in loops[self.screening_part].reads)
            and _bound_holds(model.name, *claims)
            and all(column is None or column.min(initial=0) >= 0 for column in (self.scales, self.factors))
        )
        self.is_monotone = self.is_bounded and not loops.keys() & {"bound", "bound_factor"}

    def _count_what_it_reads(self, corpus: Corpus, of_terms: TermCounts | None) -> None:
        model, weight = self.model, self.loops["weight"]
        reads = set().union(*(loop.reads for loop in self.loops.values()))
        if "query_weights" in model.parts:
            reads |= {f"collection.{name}" for name in _MEANS if name in fingerprint_part(model, "query_weights").names}
        if weight.reads & {"doc.vector_length", "collection.mean_vector_length"}:
            raise UserError(
                f"{model.name}: vector lengths are made of the weights, so only a norm or addend can use them"
            )
        if reads & {"doc.distinct", "doc.max_tf", "collection.mean_distinct"}:
            from testbed.engine.statistics.collection_scan import document_counts

            self.columns |= document_counts(corpus)
            self._find_mean(corpus, reads, "distinct")
        if reads & {"doc.vector_length", "collection.mean_vector_length"}:
            from testbed.engine.statistics.collection_scan import vector_lengths

            own = self.collection._replace(size=corpus.collection.size, words=corpus.collection.words)
            collection, rows = self.collection if of_terms else own, Instance(Rows)

            def scan() -> np.ndarray:
                def fail() -> UserError:
                    return self.failure("weight", rows, "a term", collection)

                return vector_lengths(corpus, weight, self._part("weight", collection), rows, of_terms, fail)

            key = weight.address, constants_for(model, "weight", collection).tobytes(), of_terms
            self.columns["vector_length"] = corpus.remembered(key, scan)
            self._find_mean(corpus, reads, "vector_length")

    def _find_mean(self, corpus: Corpus, reads: set[str], column: str) -> None:
        """The sum is in fixed point, so that it is the same on any number of ranks."""
        if f"collection.mean_{column}" in reads and np.isnan(getattr(self.collection, f"mean_{column}")):
            values = np.nan_to_num(self.columns[column][self._shard.live].astype(np.float64), nan=0, posinf=0)
            whole = np.floor(values)
            parts = [whole.astype(np.int64).sum(), np.rint((values - whole) * _FIXED_POINT).astype(np.int64).sum()]
            wholes, fractions = world().sum(np.array(parts, np.int64)).tolist()
            mean = (wholes + fractions / _FIXED_POINT) / max(corpus.collection.size, 1)
            self.collection = self.collection._replace(**{f"mean_{column}": mean})

    def _part(self, part: str, collection: Collection) -> Instance:
        loop, constants = self.loops[part], constants_for(self.model, part, collection)
        return Instance(
            ModelPart,
            loop=loop.address,
            reads=loop.bits,
            constants=constants,
            counted=self._shard.has_words,
            **self.columns,
        )

    def evaluate(self, part: str, documents: np.ndarray, tf: Any = 0, term: Term = _NO_TERM) -> np.ndarray:
        """Return a part's value for each of this rank's documents. An empty or deleted one may get NaN."""
        rows = Instance(Rows)
        try:
            return weigh_arrays(self.parts[part], rows, documents, tf, term)
        except WeightError:
            raise self.failure(part, rows, "a term") from None

    def try_part(self, part: str, documents: np.ndarray, tf: np.ndarray, fields: np.ndarray) -> np.ndarray:
        """Return a part's values for counts that these documents need not have, with NaN where it fails."""
        lenient = self._part(part, self.collection)
        lenient.update(counted=np.zeros(self._shard.size, bool))
        return weigh_arrays(lenient, Instance(Rows, fields=fields), documents, tf, _NO_TERM)

    def _for_every_document(self, part: str, absent: float) -> np.ndarray:
        if part not in self.loops:
            return np.full(self._shard.size, absent, np.float32)
        values = self.evaluate(part, np.arange(self._shard.size))
        values[~np.isfinite(values) | ~self._shard.live] = absent
        return values

    def _by_document(self, doc_length: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the scales, the addends and the factors of the bound."""
        with world().local_section():
            norms = self._for_every_document("norm", 1).astype(np.float64)
            if doc_length:
                norms *= np.sqrt(self._shard.lengths)
            scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms != 0)
            factors = self._for_every_document("bound_factor", 1) if "bound_factor" in self.loops else None
            return scales.astype(np.float32), self._for_every_document("addend", 0), factors

    def failure(self, part: str, rows: Instance, term: str, collection: Collection | None = None) -> UserError:
        """Describe the row at which `weigh` stopped. Running it again in Python may find the user's line."""
        row, function = rows.array[0], self.model.parts[part]
        document, counts = int(row["failed_document"]), Term(*row["failed_term"].view(np.float64).tolist())
        given = {
            "tf": float(row["failed_tf"]),
            "doc": Doc(*(float(self.columns[name][document]) if name in self.columns else 0.0 for name in Doc._fields)),
            "term": counts,
            "field": Field(*row["failed_field"].view(np.float64).tolist()),
            "collection": collection or self.collection,
        }
        docno = self._shard.docnos.at(document).decode()
        if "tf" in ARGUMENTS[part]:
            term += f" (cf {counts.cf:.0f}, df {counts.df:.0f})" if "term" in ARGUMENTS[part] else ""
            message = f"the model {self.model} gives {term} a weight that is not finite, in the document {docno}"
        else:
            message = f"the model {self.model} has no finite {part} for the document {docno}"
        try:
            run_in_python(self.model, part, given)
        except UserError as error:
            return UserError(f"{error}\nSo {message}.")
        return UserError(f"{place_of(function)}: {message}")


def _on_grid(loop: Loop, constants: bytes, tf: np.ndarray, lengths: np.ndarray, term: Term) -> np.ndarray:
    lengths = lengths.ravel().astype(np.int32)
    columns = {"length": lengths, "distinct": lengths // 2 + 1, "max_tf": np.ceil(tf.ravel()).astype(np.int32)}
    part = Instance(ModelPart, loop=loop.address, reads=loop.bits, constants=np.frombuffer(constants).copy(), **columns)
    part.update(vector_length=np.ones(tf.size), counted=np.zeros(tf.size, bool))
    return np.maximum(weigh_arrays(part, Instance(Rows), np.arange(tf.size), tf.ravel(), term), 0).reshape(tf.shape)


@lru_cache(maxsize=256)
def _bound_holds(name: str, weight: _Claim, bound: _Claim, factor: _Claim | None = None) -> bool:
    """Try the declaration on a grid. If it is false, or the parameters make it so, screening would change the run."""
    size, words, mean = np.frombuffer(bound[1])[:3]
    tf, lengths = np.meshgrid([0.05, 0.5, 1, 2, 3, 5, 10, 30, 1000], np.ceil(mean * 2.0 ** np.arange(-8, 9)))
    for df in (1, size / 100 + 1, size):
        term = Term(min(2 * df, words), df, 1000)
        weights, bounds = (_on_grid(*part, tf, lengths, term) for part in (weight, bound))
        room = bounds * (1 + 1e-6)
        if (room[:, 1:] < bounds[:, :-1]).any() or (room[:-1] < bounds[1:]).any():
            notes.warning(f"{name} is not monotone with these parameters, so it runs without pruning.")
            return False
        if (room * (_on_grid(*factor, tf, lengths, term) if factor else 1) < weights)[tf <= lengths].any():
            notes.warning(f"{name} weighs more than its bound with these parameters, so it runs without pruning.")
            return False
    return True


def bind(
    corpus: Corpus, model: Weighting, collection: Collection, doc_length: bool, of_terms: TermCounts | None = None
) -> BoundModel:
    """With `of_terms`, vector lengths use those counts and `collection` in place of the corpus's own."""

    def compile_and_bind() -> BoundModel:
        with world().local_section():
            loops = {part: compile_part(model, part) for part in _COMPILED_PARTS if part in model.parts}
        return BoundModel(corpus, model, loops, collection, doc_length, of_terms)

    if not model.fixed:
        return compile_and_bind()
    return corpus.prepared((model, collection, doc_length, of_terms), compile_and_bind)
