"""These logarithms use plain arithmetic, and are right to within a few units in the last place.

A call to the C library stops a loop from vectorising, and its last bit may differ between the machines of one job.
"""

import math

import numpy as np

from testbed.native.bit_operations import bits_double, double_bits
from testbed.native.jit import inline

_LN2, _LN10 = math.log(2), math.log(10)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_TINY, _BOOST = 2.0**-1000, 2.0**100  # Subnormal numbers are first scaled up.


@inline
def _split(x: float) -> tuple[float, float]:
    """Return e and ln m = 2 artanh((m - 1) / (m + 1)), where x = m 2^e and m is within a factor of √2 of 1."""
    bits = double_bits(x * (_BOOST if x < _TINY else 1.0))
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = bits_double(bits - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    w = z * z
    even = 2 / 3 + w * (2 / 7 + w * (2 / 11 + w * (2 / 15 + w * (2 / 19))))
    odd = 2 / 5 + w * (2 / 9 + w * (2 / 13 + w * (2 / 17)))
    logarithm = 2.0 * s + s * (z * even + w * odd)
    outside = -math.inf if x == 0.0 else x if x > 0.0 else math.nan
    return np.int32(exponent) - (100.0 if x < _TINY else 0.0), logarithm if (x > 0.0) & (x < math.inf) else outside


@inline
def _natural(x: float) -> float:
    exponent, rest = _split(np.float64(x))
    return exponent * _LN2 + rest


@inline
def log(x: float, base: float | None = None) -> float:
    return _natural(x) if base is None else _natural(x) / _natural(base)


@inline
def log2(x: float) -> float:
    exponent, rest = _split(np.float64(x))
    return exponent + rest * (1 / _LN2)


@inline
def log10(x: float) -> float:
    return _natural(x) / _LN10


@inline
def log1p(x: float) -> float:
    rounded = 1.0 + x
    lost = (x - (rounded - 1.0)) / rounded
    return _natural(rounded) + (lost if abs(x) < 1.0 else 0.0)
