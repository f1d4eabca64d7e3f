"""A measure has one form, whichever way its name was spelt."""

import math
from typing import Any, NamedTuple

from testbed.utility import scaled_utility

# These families give one measure for each parameter, which is a rank or a fraction. The values are the defaults.
_RANKS = "5,10,15,20,30,100,200,500,1000"
AT_RANKS = dict.fromkeys(["P", "recall", "ndcg_cut", "map_cut", "relative_P"], _RANKS) | {"success": "1,5,10"}
AT_FRACTIONS = {"iprec_at_recall": "0,.1,.2,.3,.4,.5,.6,.7,.8,.9,1", "Rprec_mult": ".2,.4,.6,.8,1,1.2,1.4,1.6,1.8,2"}
AT_CUTOFFS = AT_RANKS | AT_FRACTIONS
GRADED = {"G", "ndcg", "ndcg_rel", "Rndcg", "ndcg_cut"}
EXPONENTIAL = "exp-log2"  # Under this name a grade g gains 2**g - 1.
SCALED_UTILITY = "T11SU"
_GEOMETRIC_FLOOR = math.log(1e-5)  # trec_eval puts this in place of the logarithm of zero.


class View(NamedTuple):
    """A measure may see the judgments in its own way, whatever the options of the evaluation."""

    level: int | None = None
    judged_only: bool = False
    gains: tuple[tuple[int, int], ...] | str = ()  # These are pairs of a grade and its gain, or EXPONENTIAL.


class Measure(NamedTuple):
    family: str  # This is trec_eval's name if trec_eval has the measure, and otherwise that of ir_measures.
    parameter: str = ""
    view: View = View()
    options: tuple[tuple[str, Any], ...] = ()  # These are its other parameters in ir_measures.
    label: str = ""  # A name of ir_measures is printed as the user wrote it.

    @property
    def trec_name(self) -> str:
        if self.family in AT_FRACTIONS:
            return f"{self.family}_{float(self.parameter):.2f}"
        return f"{self.family}_{self.parameter}" if self.parameter else self.family

    @property
    def name(self) -> str:
        return self.label or self.trec_name

    @property
    def meaning(self) -> tuple[Any, ...]:
        """Return a value that is equal for all spellings of one measure."""
        return self.trec_name, self.view, self.options

    @property
    def is_count(self) -> bool:
        return self.family.startswith("num_")

    @property
    def is_geometric(self) -> bool:
        return self.family.startswith("gm_")

    @property
    def is_of_filtering(self) -> bool:
        """For such a measure, delivering nothing is a decision and not a missing answer."""
        return self.label.upper().startswith(("T11", "F"))

    @property
    def without_results(self) -> float:
        """A topic that has no results gets this figure."""
        if self.family == SCALED_UTILITY:
            return float(scaled_utility(0, 0, 1))
        return _GEOMETRIC_FLOOR if self.is_geometric else 0.0

    def level(self, default: int) -> int:
        """Return the lowest grade that this measure takes as relevant."""
        return default if self.view.level is None else self.view.level
