"""A line of 64 bytes gives each of 256 values a code from 0 to 3.

Value i has bits 2j and 2j + 1 of the int32 number i mod 16, where j is i div 16. So one shift brings down 16 codes.
"""

from typing import Any

from llvmlite import ir

from testbed.native.buffers import Floats, Ints, Memory, instruction
from testbed.native.jit import inline
from testbed.native.target import has, lanes
from testbed.native.vector_ir import F32, I32, call_llvm, pick, splat

CODES_PER_LINE = 256


@inline
def set_code(lines: Ints, place: int, code: int) -> None:
    """The value's code must be 0 so far."""
    line, shift, lane = place >> 8, place >> 4 & 15, place & 15
    lines[16 * line + lane] |= code << 2 * shift


def _choose(builder: Any, four: Any, codes: Any) -> Any:
    """Return, for each lane, the one of four floats that its low two bits name."""
    count = codes.type.count
    if has("avx2"):
        name = "llvm.x86.avx512.vpermilvar.ps.512" if count == 16 else "llvm.x86.avx.vpermilvar.ps.256"
        return call_llvm(
            builder, name, ir.VectorType(F32, count), pick(builder, four, [0, 1, 2, 3] * (count // 4)), codes
        )
    low, high = (
        builder.icmp_signed("!=", builder.and_(codes, codes.type([bit] * count)), codes.type(None)) for bit in (1, 2)
    )
    none, one, two, three = (pick(builder, four, [code] * count) for code in range(4))
    return builder.select(high, builder.select(low, three, two), builder.select(low, one, none))


def _add_by_code(builder: Any, sums: Memory, line: Memory, *addends: Any) -> None:
    four, count = ir.VectorType(F32, 4)(ir.Undefined), lanes()
    for code, addend in enumerate(addends):
        four = builder.insert_element(four, addend, I32(code))
    for first in range(0, 16, count):
        codes = line.advance(4 * first).load(ir.VectorType(I32, count))
        for shift in range(16):
            chosen, own = (
                _choose(builder, four, builder.lshr(codes, splat(builder, I32(2 * shift), count))),
                sums.advance(4 * (16 * shift + first)),
            )
            own.store(builder.fadd(own.load(chosen.type), chosen))


@instruction(_add_by_code)
def add_by_code(sums: Floats, line: Ints, none: float, one: float, two: float, three: float) -> None:
    """Add to each of 256 sums the addend that its code names."""
