"""Two bit planes give each of many values a code from 0 to 3."""

from typing import Any

from llvmlite import ir

from testbed.native.buffers import Bytes, Floats, Memory, instruction
from testbed.native.vector_ir import F32, splat


def _add_by_code(builder: Any, sums: Memory, low: Memory, high: Memory, *addends: Any) -> None:
    low, high = (builder.bitcast(codes.load(ir.IntType(16)), ir.VectorType(ir.IntType(1), 16)) for codes in (low, high))
    none, one, two, three = (splat(builder, addend, 16) for addend in addends)
    chosen = builder.select(high, builder.select(low, three, two), builder.select(low, one, none))
    sums.store(builder.fadd(sums.load(ir.VectorType(F32, 16)), chosen))


@instruction(_add_by_code)
def add_by_code(sums: Floats, low: Bytes, high: Bytes, none: float, one: float, two: float, three: float) -> None:
    """Add to each of 16 sums the addend that its code names."""
