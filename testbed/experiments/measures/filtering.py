"""TREC's filtering track scored the set that was delivered (Robertson and Soboroff, TREC 2002)."""

import re

from testbed.experiments.measures.measure import SCALED_UTILITY, Measure


def parse_filtering_name(written: str) -> list[Measure]:
    """Return the measure that T11SU, T11F or a name such as F0.5 stands for, and none for any other name."""
    name = written.upper()
    if name == SCALED_UTILITY:
        return [Measure(SCALED_UTILITY, label=written)]
    if not (found := re.fullmatch(r"F(\d{1,2}(?:\.\d{1,2})?)", "F0.5" if name == "T11F" else name, re.ASCII)):
        return []
    squared = f"{float(found[1]) ** 2:.4f}".rstrip("0").rstrip(".")  # The parameter of set_F is beta squared.
    return [Measure("set_F", "" if squared == "1" else squared, label=written)]
