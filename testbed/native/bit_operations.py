"""Each of these operations on the bits of one number is a single instruction."""

from testbed.native.buffers import Float64, instruction
from testbed.native.vector_ir import F32, F64, I1, I32, I64


@instruction(lambda builder, bits, count: builder.lshr(bits, count))
def shift_right(bits: int, count: int) -> int:
    """Shift zeros in. Kernels keep bits in int64, because Numba makes a float of uint64 + int64."""


@instruction(lambda builder, bits: builder.cttz(bits, I1(0)))
def trailing_zeros(bits: int) -> int:
    """Count the zeros below the lowest one. Zero has 64."""


@instruction(lambda builder, bits: builder.sub(I64(64), builder.ctlz(bits, I1(0))))
def bit_length(bits: int) -> int:
    """Count the bits up to the highest one."""


@instruction(lambda builder, bits: builder.ctpop(bits))
def count_ones(bits: int) -> int:
    """Count the bits that are set."""


@instruction(lambda builder, bits: builder.bswap(bits))
def swap_bytes(bits: int) -> int:
    """Reverse the order of the eight bytes."""


@instruction(lambda builder, value: builder.sext(builder.bitcast(value, I32), I64))
def float_bits(value: float) -> int:
    """Return the bits of a float32, with the sign extended."""


@instruction(lambda builder, bits: builder.bitcast(builder.trunc(bits, I32), F32))
def bits_float(bits: int) -> float:
    """Return the float32 that has the lowest 32 of these bits."""


@instruction(lambda builder, value: builder.bitcast(value, I64))
def double_bits(value: Float64) -> int:
    """Return the bits of a float64."""


@instruction(lambda builder, bits: builder.bitcast(bits, F64))
def bits_double(bits: int) -> Float64:
    """Return the float64 that has these bits."""
