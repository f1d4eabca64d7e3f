"""A posting's frequency and a document's length are stored as int32 codes, so that they may be fractions.

A code below 2²⁸ is the whole number itself. Any other is the bit pattern of a float32. A partition that has a fraction
uses floats throughout, so its codes rise with its weights, and a code is read without knowing its partition.

A sum of fractions would depend on its order. So where there are any, weights are summed as whole numbers of units.
"""

import numpy as np

from testbed.errors import UserError
from testbed.native.bit_operations import bits_float, float_bits
from testbed.native.casts import float32
from testbed.native.jit import inline
from testbed.strings import offsets_of

FIRST_FLOAT = 1 << 28
UNITS = 1 << 24  # A weight of 1 is this many units.
_LARGEST_TOTAL = 1 << 38  # Its units fit an int64.


@inline
def weight_of(code: int) -> float:
    return np.float64(code) if code < FIRST_FLOAT else np.float64(bits_float(code))


@inline
def float_code(code: int) -> int:
    """Return the code that a partition with fractions has for the same weight."""
    return float_bits(float32(weight_of(code)))


@inline
def add_codes(first: int, second: int) -> int:
    return first + second if first < FIRST_FLOAT else float_bits(float32(weight_of(first) + weight_of(second)))


@inline
def units_of(code: int) -> int:
    """The least weight counts for one unit, so that the cf of a term that occurs is never zero."""
    return max(int(weight_of(code) * UNITS + 0.5), int(code > 0))


def weights_of(codes: np.ndarray) -> np.ndarray:
    """Do what `weight_of` does, for an array."""
    codes = codes.astype(np.int32, copy=False)
    return np.where(codes < FIRST_FLOAT, codes, codes.view(np.float32))


def codes_of(weights: np.ndarray, fractional: bool) -> np.ndarray:
    return weights.astype(np.float32, copy=False).view(np.int32) if fractional else weights.astype(np.int32)


def sum_runs(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the code of the sum of each run of weights. No run is empty."""
    fractional = codes.max(initial=0) >= FIRST_FLOAT
    sums = np.add.reduceat(weights_of(codes), offsets[:-1]) if fractional else np.diff(offsets_of(codes)[offsets])
    return codes_of(sums, fractional)


def total_of(codes: np.ndarray, fractional: bool) -> int:
    """Return the sum of some weights, which is in units if they may be fractions."""
    if fractional:
        codes = np.maximum((weights_of(codes) * UNITS + 0.5).astype(np.int64), codes > 0)
    return int(codes.sum(dtype=np.int64))


def plain_number(count: float) -> float:
    """Return a count as an int if it is whole, as it is shown and written alike for any index."""
    return int(count) if float(count).is_integer() else float(count)


def check_total(total: float) -> None:
    if total >= _LARGEST_TOTAL:
        raise UserError(
            f"the weights add up to {total:.3g}, and the limit where any is a fraction is {_LARGEST_TOTAL:.3g}. "
            "Scale them down, or round them to whole numbers."
        )
