"""The screen adds a model's prior as it would a list that has every document.

Each document has one of 16 levels. They are closest together near the highest priors, where the results mostly are.
"""

import numpy as np

from testbed.native.buffers import Bytes, Floats
from testbed.native.lanes import TABLE
from testbed.native.structs import Instance, Struct, room

_SHARES_ABOVE = np.array(
    [0.75, 0.6, 0.47, 0.36, 0.27, 0.19, 0.13, 0.08, 0.05, 0.03, 0.015, 0.006, 0.002, 5e-4, 1e-4, 0]
)
_SAMPLES = 1 << 16


class Prior(Struct):
    is_used: int
    values: Floats
    levels: Bytes
    base: float  # No prior of level 0 is above this.
    largest: float  # No prior is further from zero than this.
    excess: Floats = room(TABLE)  # No prior of each level is further above the base than this.


NO_PRIOR = Instance(Prior)


def prior_struct(priors: np.ndarray, allowed: np.ndarray) -> Instance:
    own = priors[allowed] if allowed.any() else np.zeros(1, np.float32)
    edges = np.quantile(own[:: len(own) // _SAMPLES + 1], 1 - _SHARES_ABOVE, method="higher")
    edges[-1] = own.max()
    levels = np.zeros(len(priors) + 64, np.uint8)
    for edge in edges[:-1]:
        levels[: len(priors)] += priors > edge
    about = {"base": edges[0], "largest": np.abs(own).max(), "excess": edges - edges[0]}
    return Instance(Prior, is_used=True, values=priors, levels=levels, **about)
