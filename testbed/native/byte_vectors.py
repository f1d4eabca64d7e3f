"""Tests of 64 bytes at once, in portable vector IR. Each gives one bit a byte, the first byte lowest."""

from typing import Any

from llvmlite import ir
from numba import types

from testbed.native.jit import inline
from testbed.native.memory import instruction, read
from testbed.native.vector_ir import I8, I64, splat


@instruction(types.int64, types.int64, types.int64, types.int64)
def bytes_between(builder: Any, address: Any, low: Any, high: Any) -> Any:
    """Which bytes lie in low..high, both included."""
    text = read(builder, ir.VectorType(I8, 64), address)
    low, high = (splat(builder, bound, 64, I8) for bound in (low, high))
    return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(text, low), builder.sub(high, low)), I64)


@inline
def ascii_word_bytes(address: int) -> int:
    """Which bytes are ASCII letters or digits."""
    letters = bytes_between(address, ord("a"), ord("z")) | bytes_between(address, ord("A"), ord("Z"))
    return letters | bytes_between(address, ord("0"), ord("9"))
