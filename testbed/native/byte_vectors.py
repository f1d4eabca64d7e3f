"""Tests of 64 bytes at once, in portable vector IR. Each gives one bit a byte, the first byte lowest."""

from typing import Any

from llvmlite import ir
from numba import types

from testbed.native.jit import inline
from testbed.native.memory import I8, I32, I64, instruction, read
from testbed.strings import PADDING as PADDING


def splat(builder: Any, value: Any, lanes: int) -> Any:
    kind = ir.VectorType(value.type, lanes)
    first = builder.insert_element(kind(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, lanes)([0] * lanes))


@instruction(types.int64, types.int64, types.int64, types.int64)
def bytes_between(builder: Any, address: Any, low: Any, high: Any) -> Any:
    """Which bytes lie in low..high, both included."""
    text = read(builder, ir.VectorType(I8, 64), address)
    low, high = (splat(builder, builder.trunc(bound, I8), 64) for bound in (low, high))
    return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(text, low), builder.sub(high, low)), I64)


@inline
def ascii_word_bytes(address: int) -> int:
    """Which bytes are ASCII letters or digits."""
    letters = bytes_between(address, ord("a"), ord("z")) | bytes_between(address, ord("A"), ord("Z"))
    return letters | bytes_between(address, ord("0"), ord("9"))
