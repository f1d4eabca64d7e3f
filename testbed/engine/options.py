"""These options say how a batch is to be scored."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from testbed.models.interface import Weighting
from testbed.models.statistics import Collection
from testbed.query.tree import Node
from testbed.strings import Strings

PositionWeight = Callable[[int], float]  # It is given a paragraph's number, counted from 1.
TermCounts = Callable[[Strings], np.ndarray]  # It gives a (cf, df, max tf) row for each term, and needs no other rank.
NO_MEANS = (np.nan, np.nan, np.nan)


class Proximity(NamedTuple):
    unit: str
    weight: float


class Passages(NamedTuple):
    """The unit is sentence, paragraph or window. Only a window has a size and a step, which are in words."""

    unit: str
    size: int = 0
    step: int = 0


class OtherStatistics(NamedTuple):
    """These statistics of a training collection replace those of the collection that is searched.

    Where `field_means` or `of_terms` is None, field means or vector lengths come from the searched collection.
    So does a mean that is NaN.
    """

    collection: Collection
    of_nodes: Callable[[list[Node]], np.ndarray]  # It gives a (cf, df, max tf) row for each.
    field_means: Mapping[str, float] | None = None
    of_terms: TermCounts | None = None  # The weights that make up a document's vector length use this.
    passage_means: tuple[float, ...] = NO_MEANS  # These stand for the collection's if passages are scored.


class DocumentValues:
    """A model reads these numbers as `doc.NAME`. This class has none, and a subclass says where some come from."""

    names: frozenset[str] = frozenset()  # All ranks have the same.

    def has_dates(self, name: str) -> bool:
        """Return whether one of the shard's live documents has a date under this name."""
        return False

    def column(self, name: str) -> np.ndarray:
        """Return a float64 for each document of the shard, with NaN for a missing one. This needs no other rank."""
        raise KeyError(name)


NO_VALUES = DocumentValues()


class DocumentFilter:
    """Only the allowed documents are ranked. The statistics are still those of all."""

    def __init__(self, allowed: np.ndarray) -> None:
        self.allowed = allowed  # There is a bool for each document of the shard.


class Scoring(NamedTuple):
    model: Weighting
    position: PositionWeight | None = None
    proximity: Proximity | None = None
    doc_length: bool = False
    field_weights: Mapping[str, float] = {}
    threshold: float | None = None
    statistics: OtherStatistics | None = None
    values: DocumentValues = NO_VALUES
    where: DocumentFilter | None = None
    passages: Passages | None = None

    @property
    def counts_only(self) -> bool:
        """Return whether a frequency is a plain count of occurrences in a document."""
        parts = self.model.parts
        has_hook = "field_frequency" in parts or "occurrence" in parts
        return not (has_hook or self.position or self.field_weights or self.passages)

    @property
    def needs_positions(self) -> bool:
        return self.proximity is not None or "positions" in self.model.parts or not self.counts_only

    @property
    def use_of_positions(self) -> str:
        """Name the option or the model that needs them."""
        options = (name for name in ("position", "proximity", "passages", "field_weights") if getattr(self, name))
        return next((f"--{name.replace('_', '-')}" for name in options), f"the model {self.model.name}")
