"""TREC's filtering track scored the set that was delivered (Robertson and Soboroff, TREC 2002)."""

from testbed.experiments.measures.measure import SCALED_UTILITY, Measure
from testbed.utility import parse_beta


def parse_filtering_name(written: str) -> list[Measure]:
    """Return the measure that T11SU, T11F or a name such as F0.5 stands for, and none for any other name."""
    if written.upper() == SCALED_UTILITY:
        return [Measure(SCALED_UTILITY, label=written)]
    if (beta := parse_beta(written)) is None:
        return []
    squared = f"{beta**2:.4f}".rstrip("0").rstrip(".")  # The parameter of set_F is beta squared.
    return [Measure("set_F", "" if squared == "1" else squared, label=written)]
