"""Frequencies in which occurrences count unequally: by paragraph, and by field."""

from collections.abc import Mapping

import numpy as np

from testbed.engine.arrays import Postings, by_document, places_of, summed
from testbed.engine.binding import BoundModel
from testbed.engine.corpus import Corpus, check_fields, field_names
from testbed.engine.options import PositionWeight
from testbed.errors import UserError
from testbed.machine.world import world
from testbed.models.compiler import constants_for, evaluate
from testbed.native.jit import kernel
from testbed.native.memory import address_of, prefetch


@kernel
def _look_up_twice(indexes: np.ndarray, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    last = len(indexes) - 1
    for at in range(len(indexes)):
        prefetch(address_of(first) + first.itemsize * indexes[np.uint64(min(at + 64, last))])
        out[at] = second[np.uint64(first[np.uint64(indexes[at])])]


def field_means(corpus: Corpus) -> dict[str, float]:
    """Return each field's mean length over all the documents of all ranks."""
    layout, names = corpus.layout, field_names(corpus)
    with world().alone():
        words = {
            name: layout.field_lengths(code)[corpus.shard.live].sum() for code, name in enumerate(layout.field_names)
        }
    totals = world().sum(np.array([words.get(name, 0) for name in names], np.int64))
    return dict(zip(names, (totals / max(corpus.collection.size, 1)).tolist(), strict=True))


class Frequencies:
    def __init__(
        self,
        corpus: Corpus,
        bound: BoundModel,
        position: PositionWeight | None,
        field_weights: Mapping[str, float],
        training_means: Mapping[str, float] | None = None,
    ) -> None:
        self._layout, self._bound = corpus.layout, bound
        self._by_paragraph = self._by_field = self._field_means = None
        check_fields(corpus, field_weights)
        if "field_frequency" in bound.loops:
            means = training_means or corpus.remembered("field means", lambda: field_means(corpus))
            # A field that training never saw is measured against a whole training document.
            self._field_means = [means.get(name) or bound.collection.mean_length for name in corpus.layout.field_names]
        if field_weights or self._field_means is not None:
            self._by_field = np.array([field_weights.get(name, 1.0) for name in corpus.layout.field_names], np.float64)
        if position:
            with world().alone():
                most = corpus.layout.most_paragraphs
                try:
                    self._by_paragraph = np.array(list(map(position, range(1, most + 1))), np.float32)
                except ArithmeticError:
                    self._by_paragraph = np.array([np.inf], np.float32)
                if not (np.isfinite(self._by_paragraph) & (self._by_paragraph >= 0)).all():
                    raise UserError("--position: a paragraph's weight must be a number, zero or more")
        self.are_counts = self._by_paragraph is None and self._by_field is None

    def weights(self, occurrences: np.ndarray, sentences: np.ndarray | None = None) -> np.ndarray:
        """What each occurrence counts for, before a model's own treatment of fields. Give their sentences if known."""
        if self._by_paragraph is None:
            weights = np.ones(len(occurrences), np.float32)
        else:
            sentences = self._layout.ruler("sentence").units(occurrences) if sentences is None else sentences
            weights = np.empty(len(occurrences), np.float32)
            _look_up_twice(sentences, self._layout.paragraph_of_sentence, self._by_paragraph, weights)
        if self._by_field is not None and self._field_means is None:
            weights *= self._by_field.take(self._layout.fields(occurrences))
        return weights

    def postings(self, occurrences: np.ndarray, weights: np.ndarray, chosen: np.ndarray | None = None) -> Postings:
        """Of all the occurrences, or the chosen. Documents in which they count for nothing are left out."""
        if self._field_means is None:
            return summed(occurrences, weights, chosen)
        return self._by_fields(*(column if chosen is None else column[chosen] for column in (occurrences, weights)))

    def _by_fields(self, occurrences: np.ndarray, weights: np.ndarray) -> Postings:
        assert self._by_field is not None and self._field_means is not None
        bound, fields = self._bound, self._layout.fields(occurrences)
        loop, documents = bound.loops["field_frequency"], by_document(occurrences).documents
        totals = np.zeros(len(documents), np.float32)
        for field in np.flatnonzero(np.bincount(fields)).tolist():
            holders, tf = summed(occurrences, weights, np.flatnonzero(fields == field).astype(np.int32))
            columns = {name: column.take(holders) for name, column in bound.columns.items() if name in loop.names}
            columns |= {"tf": tf, "field_length": self._layout.field_lengths(field).take(holders)}
            about = self._by_field[field], self._field_means[field]
            constants = constants_for(bound.model, "field_frequency", bound.collection, about)
            np.add.at(totals, places_of(documents, holders), evaluate(loop, constants, columns))
        found = Postings(documents, totals)
        return found if totals.min(initial=1) > 0 else found.where(~(totals <= 0))  # a NaN stays, to be reported
