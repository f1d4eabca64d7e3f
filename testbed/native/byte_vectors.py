"""These portable instructions test 64 bytes at once. Each gives one bit a byte, the first byte lowest."""

from typing import Any

from llvmlite import ir

from testbed.native.buffers import Bytes, Memory, instruction
from testbed.native.jit import inline
from testbed.native.vector_ir import I8, I64, splat


def _between(builder: Any, text: Memory, low: Any, high: Any) -> Any:
    values = text.load(ir.VectorType(I8, 64))
    low, high = (splat(builder, bound, 64, I8) for bound in (low, high))
    return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(values, low), builder.sub(high, low)), I64)


@instruction(_between)
def bytes_between(text: Bytes, low: int, high: int) -> int:
    """Mark the bytes that lie in low..high, both included."""


@inline
def ascii_word_bytes(text: Bytes) -> int:
    """Mark the bytes that are ASCII letters or digits."""
    letters = bytes_between(text, ord("a"), ord("z")) | bytes_between(text, ord("A"), ord("Z"))
    return letters | bytes_between(text, ord("0"), ord("9"))
