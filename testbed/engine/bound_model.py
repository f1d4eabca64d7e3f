"""A bound model has been compiled, and supplied with the statistics of one corpus."""

from functools import cached_property
from typing import Any

import numpy as np

from testbed.engine.bound_checks import Claim, bound_holds, occurrence_bound_holds, positions_bound_holds
from testbed.engine.corpus import Corpus
from testbed.engine.match.passages import PassageTable, passage_table
from testbed.engine.model_failure import describe_failure
from testbed.engine.options import Scoring
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.models.calling import ModelPart, Rows, WeightError, weigh_arrays
from testbed.models.compiler import Loop, compile_part, constants_for, fingerprint_part, value_names
from testbed.models.guarded_compiler import LOOPS
from testbed.models.interface import COMPILED_PARTS, OF_WHOLE_DOCUMENTS, Weighting
from testbed.models.statistics import Collection, Doc, Term, doc_type
from testbed.native.structs import Instance
from testbed.storage.weights import weights_of

_MEANS = ("mean_distinct", "mean_vector_length")
_FIXED_POINT = 1 << 20
_VALUE_SAMPLES = 37
_SORTED_VALUES = 1 << 10  # Those are chosen from this many.
_NO_TERM = Term(np.nan, np.nan, np.nan)


class BoundModel:
    """All ranks make it together, as some statistics take a scan of the collection.

    With `passages`, its documents are those passages, and `whole` is the model of the documents themselves.
    """

    def __init__(
        self, corpus: Corpus, scoring: Scoring, loops: dict[str, Loop], passages: PassageTable | None = None
    ) -> None:
        self.model, self.loops, self.passages, self._shard = scoring.model, loops, passages, corpus.shard
        self.collection = (scoring.statistics or corpus).collection
        if passages and scoring.statistics:
            self.collection = Collection(*self.collection[:2], *scoring.statistics.passage_means)
        if np.isnan(self.collection.mean_length) or not scoring.statistics:
            self.collection = self.collection._replace(mean_length=(passages or corpus.collection).mean_length)
        self.columns = {"length": (passages or corpus.shard).lengths}
        self.of_documents: BoundModel | None = None
        self._live = self._spread(corpus.shard.live)
        self.counted = self._spread(corpus.shard.has_words)
        reads = set().union(*(loop.reads for loop in loops.values()))
        self._identity = passages, self._read_values(scoring, reads)
        self._count_what_it_reads(corpus, scoring, reads)
        self.parts = {part: self._part(part, self.collection) for part in loops}
        # A document's sum is multiplied by its scale, and its addend is added. A model has both, or neither.
        self.scales: np.ndarray | None = None
        self.addends: np.ndarray | None = None
        self.factors: np.ndarray | None = None
        if scoring.doc_length or loops.keys() & {"norm", "addend", "bound_factor"}:
            key = self._key(scoring, "weight", "norm", "addend", "bound_factor"), scoring.doc_length
            self.scales, self.addends, self.factors = corpus.remembered(key, lambda: self._by_document(scoring))
        self.priors: np.ndarray | None = None
        if "prior" in loops:
            self.priors = corpus.remembered(self._key(scoring, "prior", "weight"), self._priors)
        # The screen calls this part: the weight itself if that is monotone, or else a bound that the model declares.
        self.screening_part = "bound" if "bound" in loops else "weight"
        self.is_bounded = not scoring.passages and self._has_bounds()
        self.is_monotone = self.is_bounded and not loops.keys() & {"bound", "bound_factor"}

    @property
    def whole(self) -> "BoundModel":
        return self.of_documents or self  # A reference to itself would keep its partitions until a collection.

    def _spread(self, by_document: np.ndarray) -> np.ndarray:
        return by_document[self.passages.documents] if self.passages else by_document

    def _key(self, scoring: Scoring, *parts: str) -> tuple[Any, ...]:
        """Return a key that changes with anything on which these parts' values depend."""
        own = [(self.loops[part], *self.model.values_for(part).values()) for part in parts if part in self.loops]
        of_terms = scoring.statistics and scoring.statistics.of_terms
        return parts, *own, np.array(self.collection).tobytes(), of_terms, self._identity

    def _read_values(self, scoring: Scoring, reads: set[str]) -> Any:
        """Load the values that the model reads, and return their origin. No document that is ranked may lack one."""
        self._value_names, shard = self.loops["weight"].values, self._shard
        if not any(f"doc.{name}" in reads for name in self._value_names):
            return None
        ranked = shard.live & scoring.where.allowed if scoring.where else shard.live
        self.counted = self.counted & self._spread(ranked)
        self.columns["values"] = np.zeros((len(self._value_names), len(self.counted)))
        for row, name in zip(self.columns["values"], self._value_names, strict=True):
            if f"doc.{name}" in reads:
                with world().local_section():
                    column = scoring.values.column(name)
                    row[:], lacking = self._spread(column), np.flatnonzero(np.isnan(column) & ranked)
                    examples = [shard.docnos.at(lacking[shard.docno_ranks[lacking].argmin()])] if len(lacking) else []
                if count := world().total(len(lacking)):
                    docno = world().least(examples)[0].decode()
                    raise UserError(
                        f"the model {self.model} reads doc.{name}, which {count:,} of the documents lack, such as "
                        f"{docno}. Give them a value with --missing {name}=NUMBER, or leave them out with --where."
                    )
        return scoring.values, scoring.where

    def _count_what_it_reads(self, corpus: Corpus, scoring: Scoring, reads: set[str]) -> None:
        model, weight, of_terms = self.model, self.loops["weight"], scoring.statistics and scoring.statistics.of_terms
        if "query_weights" in model.parts:
            reads |= {f"collection.{name}" for name in _MEANS if name in fingerprint_part(model, "query_weights").names}
        if weight.reads & {"doc.vector_length", "collection.mean_vector_length"}:
            raise UserError(
                f"{model.name}: vector lengths are made of the weights, so only a norm or addend can use them"
            )
        if reads & {"doc.distinct", "doc.max_tf", "collection.mean_distinct"}:
            from testbed.engine.statistics.collection_scan import document_counts

            self.columns |= document_counts(corpus, self.passages)
            self._find_mean(corpus, reads, "distinct")
        if reads & {"doc.vector_length", "collection.mean_vector_length"}:
            from testbed.engine.statistics.collection_scan import vector_lengths

            own = self.collection._replace(size=corpus.collection.size, words=corpus.collection.words)
            collection, rows = self.collection if of_terms else own, Instance(Rows)

            def scan() -> np.ndarray:
                def fail() -> UserError:
                    return self.failure("weight", rows, "a term", collection)

                part = self._part("weight", collection)
                return vector_lengths(corpus, self.passages, (weight, part, rows), of_terms, fail)

            key = weight.address, constants_for(model, "weight", collection).tobytes(), of_terms, self._identity
            self.columns["vector_length"] = corpus.remembered(key, scan)
            self._find_mean(corpus, reads, "vector_length")

    def _find_mean(self, corpus: Corpus, reads: set[str], column: str) -> None:
        """The sum is in fixed point, so that it is the same on any number of ranks."""
        if f"collection.mean_{column}" in reads and np.isnan(getattr(self.collection, f"mean_{column}")):
            values = np.nan_to_num(self.columns[column][self._live].astype(np.float64), nan=0, posinf=0)
            whole = np.floor(values)
            parts = [whole.astype(np.int64).sum(), np.rint((values - whole) * _FIXED_POINT).astype(np.int64).sum()]
            wholes, fractions = world().sum(np.array(parts, np.int64)).tolist()
            count = self.passages.total if self.passages else corpus.collection.size
            mean = (wholes + fractions / _FIXED_POINT) / max(count, 1)
            self.collection = self.collection._replace(**{f"mean_{column}": mean})

    @cached_property
    def _value_samples(self) -> bytes:
        """Return some of each document value, from its least to its greatest."""
        samples = np.zeros((len(self._value_names), _VALUE_SAMPLES))
        if "values" in self.columns and self.counted.any():
            for own, column in zip(samples, self.columns["values"], strict=True):
                column = column if self.counted.all() else column[self.counted]
                some = np.append(column[:: len(column) // _SORTED_VALUES + 1], [column.min(), column.max()])
                own[:] = np.quantile(some, np.linspace(0, 1, _VALUE_SAMPLES))
        return samples.tobytes()

    def _claim(self, part: str) -> Claim:
        return Claim(self.loops[part], constants_for(self.model, part, self.collection).tobytes(), self._value_samples)

    def _can_tabulate(self, part: str) -> bool:
        """A table of bounds knows nothing of a document but its length."""
        return not any(name.startswith("doc.") for name in self.loops[part].reads - {"doc.length"})

    def _has_bounds(self) -> bool:
        model, loops = self.model, self.loops
        if not ((model.monotone or "bound" in loops) and self._can_tabulate(self.screening_part)):
            return False
        # Nothing bounds the tf that a hook gives, so the screen tries a huge one, on which a loop might not end.
        if "field_frequency" in loops and LOOPS in loops[self.screening_part].reads:
            return False
        if any(column is not None and column.min(initial=0) < 0 for column in (self.scales, self.factors)):
            return False
        if "positions" in loops:
            by_term = self._claim("positions_bound") if "positions_bound" in loops else None
            if not (self._can_tabulate("positions_bound") if by_term else "positions" in model.limits):
                return False
            most = max(model.limits.get("positions", 0.0), 0.0)
            if not positions_bound_holds(model.name, self._claim("positions"), most, by_term, model.decay):
                return False
        claims = [self._claim(part) for part in ("weight", self.screening_part, "bound_factor") if part in loops]
        return bound_holds(model.name, *claims)

    def occurrence_bound(self) -> float:
        """Return the most that the `occurrence` hook is declared to give, or infinity if that is unknown or false."""
        most = self.model.limits.get("occurrence", np.inf)
        is_true = most < np.inf and occurrence_bound_holds(self.model.name, self._claim("occurrence"), most)
        return most if is_true else np.inf

    def _part(self, part: str, collection: Collection) -> Instance:
        loop, constants = self.loops[part], constants_for(self.model, part, collection)
        about = {"loop": loop.address, "reads": loop.bits, "constants": constants, "size": len(self.counted)}
        return Instance(ModelPart, counted=self.counted, **about, **self.columns)

    def evaluate(self, part: str, documents: np.ndarray, tf: Any = 0, term: Term = _NO_TERM) -> np.ndarray:
        """Return a part's value for each of this rank's documents. An empty or deleted one may get NaN."""
        rows = Instance(Rows)
        try:
            return weigh_arrays(self.parts[part], rows, documents, tf, term)
        except WeightError:
            raise self.failure(part, rows, "a term") from None

    def try_part(self, part: str, documents: np.ndarray, tf: Any, rows: Instance) -> np.ndarray:
        """Return a part's values for arguments that these documents need not have, with NaN where it fails."""
        lenient = self._part(part, self.collection)
        lenient.update(counted=np.zeros(len(self.counted) + 1, bool))
        return weigh_arrays(lenient, rows, documents, tf, _NO_TERM)

    def _for_every_document(self, part: str, absent: float) -> np.ndarray:
        if part not in self.loops:
            return np.full(len(self._live), absent, np.float32)
        values = self.evaluate(part, np.arange(len(self._live)))
        values[~np.isfinite(values) | ~self._live] = absent
        return values

    def _priors(self) -> np.ndarray:
        with world().local_section():
            return self._for_every_document("prior", 0)

    def _by_document(self, scoring: Scoring) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return the scales, the addends and the factors of the bound."""
        with world().local_section():
            norms = self._for_every_document("norm", 1).astype(np.float64)
            if scoring.doc_length:
                norms *= np.sqrt(self._shard.decode(self.columns["length"]))
            scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms != 0)
            factors = self._for_every_document("bound_factor", 1) if "bound_factor" in self.loops else None
            return scales.astype(np.float32), self._for_every_document("addend", 0), factors

    def statistic(self, name: str, row: int) -> float:
        """Return what the model sees as `doc.NAME` in one row."""
        cell = self.columns[name][row : row + 1]
        return float((weights_of(cell) if name in ("length", "max_tf") else cell)[0])

    def failure(self, part: str, rows: Instance, term: str, collection: Collection | None = None) -> UserError:
        """Describe the row at which `weigh` stopped."""
        if part not in self.loops:
            return self.whole.failure(part, rows, term)
        row, names = int(rows.array["failed_document"][0]), self._value_names
        own = [self.statistic(name, row) if name in self.columns else 0.0 for name in Doc._fields]
        own += self.columns["values"][:, row].tolist() if "values" in self.columns else [0.0] * len(names)
        docno = self._shard.docnos.at(self.passages.documents[row] if self.passages else row).decode()
        given = {"doc": doc_type(names)(*own), "collection": collection or self.collection}
        return describe_failure(self.model, part, rows, (term, docno), **given)


def _compile_and_bind(corpus: Corpus, scoring: Scoring) -> BoundModel:
    model = scoring.model
    with world().local_section():
        names = value_names(model, known := scoring.values.names)
        loops = {part: compile_part(model, part, names, known) for part in COMPILED_PARTS if part in model.parts}
    if not scoring.passages:
        return BoundModel(corpus, scoring, loops)
    whole = {part: loops.pop(part) for part in OF_WHOLE_DOCUMENTS if part in loops}
    bound = BoundModel(corpus, scoring, loops, passage_table(corpus, scoring.passages))
    if whole:
        bound.of_documents = BoundModel(
            corpus, scoring._replace(doc_length=False), {"weight": loops["weight"], **whole}
        )
    return bound


def bind(corpus: Corpus, scoring: Scoring, model: Weighting | None = None) -> BoundModel:
    """Bind the scoring's model, or another in its place."""
    scoring, training = scoring._replace(model=model or scoring.model), scoring.statistics
    if scoring.needs_positions:
        corpus.shard.require_positions(scoring.use_of_positions)
    if not scoring.model.fixed:
        return _compile_and_bind(corpus, scoring)
    statistics = training and (np.array(training.collection + training.passage_means).tobytes(), training.of_terms)
    key = scoring.model, statistics, scoring.doc_length, scoring.passages  # A built-in model reads no value.
    return corpus.prepared(key, lambda: _compile_and_bind(corpus, scoring))
