"""TREC 2002 scored filtering by the utility of the delivered set. Training and evaluation share this."""

import re
from typing import Any

import numpy as np

_LEAST = -0.5  # The track's MinNU: a user gives up on a profile that does worse.


def scaled_utility(hits: Any, delivered: Any, relevant: int) -> Any:
    """Return T11SU. A relevant document gains 2 and another costs 1; delivering nothing scores 1/3, and the best 1."""
    utility = 2 * hits - (delivered - hits)
    return (np.maximum(utility / (2 * relevant or 1), _LEAST) - _LEAST) / (1 - _LEAST)


def parse_beta(name: str) -> float | None:
    """Return the beta of a name such as F1, F0.5, F_0.5 or F05, or None. The track called F0.5 T11F."""
    found = re.fullmatch(r"F_?(\d{1,2}(?:\.\d{1,2})?)", "F0.5" if name.upper() == "T11F" else name.upper(), re.ASCII)
    return float(re.sub(r"^0(?=\d$)", "0.", found[1])) if found else None
