"""Tests of 64 bytes at once, in portable vector IR. Each gives one bit a byte, the first byte lowest."""

from typing import Any

from llvmlite import ir
from numba import types

from testbed.native.memory import I1, I8, I32, I64, instruction, read

PADDING = 64  # what a buffer needs after its last byte for a vector to be read from there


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


@instruction(types.int64, types.int64)
def ascii_word_length(builder: Any, address: Any) -> Any:
    """How many ASCII letters and digits start here, up to 16."""
    kind = ir.VectorType(I8, 16)
    text = read(builder, kind, address)
    lower_case = builder.or_(text, kind([0x20] * 16))
    letters = builder.icmp_unsigned("<", builder.sub(lower_case, kind([ord("a")] * 16)), kind([26] * 16))
    digits = builder.icmp_unsigned("<", builder.sub(text, kind([ord("0")] * 16)), kind([10] * 16))
    inside = builder.zext(builder.bitcast(builder.or_(letters, digits), ir.IntType(16)), I64)
    return builder.cttz(builder.not_(inside), I1(1))
