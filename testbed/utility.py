"""TREC 2002 scored filtering by the utility of the delivered set. Training and evaluation share the formula."""

from typing import Any

import numpy as np

_LEAST = -0.5  # The track's MinNU: a user gives up on a profile that does worse.


def scaled_utility(hits: Any, delivered: Any, relevant: int) -> Any:
    """Return T11SU. A relevant document gains 2 and another costs 1; delivering nothing scores 1/3, and the best 1."""
    utility = 2 * hits - (delivered - hits)
    return (np.maximum(utility / (2 * relevant or 1), _LEAST) - _LEAST) / (1 - _LEAST)
