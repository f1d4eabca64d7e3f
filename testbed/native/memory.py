"""Typed access to raw addresses, and bit counting.

Kernels reach memory-mapped partitions by address: one table of integers then describes any number of files,
and a pointer, unlike an array, costs nothing to pass and has no test for a negative index.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from testbed.native.vector_ir import F32, F64, I1, I8, I32, I64, call_prefetch

Pointer = Any  # inside a kernel: indexed like an array


def instruction(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *values)`, which writes LLVM IR, callable from kernels with the given types."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else value

        typed = result(*arguments), generate
        by_arity = [
            lambda context, a: typed,
            lambda context, a, b: typed,
            lambda context, a, b, c: typed,
            lambda context, a, b, c, d: typed,
            lambda context, a, b, c, d, e: typed,
            lambda context, a, b, c, d, e, f: typed,
        ]
        return intrinsic(by_arity[len(arguments) - 1])

    return define


def read(builder: Any, kind: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def write(builder: Any, value: Any, address: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _pointer_to(element: Any, kind: Any) -> Callable[[int], Pointer]:
    return instruction(types.CPointer(element), types.int64)(
        lambda builder, address: builder.inttoptr(address, kind.as_pointer())
    )


u8_at = _pointer_to(types.uint8, I8)
i32_at = _pointer_to(types.int32, I32)
i64_at = _pointer_to(types.int64, I64)


@intrinsic
def address_of(context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, values[0]).data, I64)

    return types.int64(array), generate


@instruction(types.int64, types.int64)
def load64(builder: Any, address: Any) -> Any:
    return read(builder, I64, address)


@instruction(types.none, types.int64, types.int64)
def store64(builder: Any, address: Any, value: Any) -> None:
    write(builder, value, address)


@instruction(types.none, types.int64, types.int64, types.int64)
def copy_bytes(builder: Any, target: Any, source: Any, count: Any) -> None:
    target, source = (builder.inttoptr(address, I8.as_pointer()) for address in (target, source))
    builder.call(
        builder.module.declare_intrinsic("llvm.memmove", [target.type, source.type, I64]),
        [target, source, count, I1(0)],
    )


@instruction(types.none, types.int64)
def prefetch(builder: Any, address: Any) -> None:
    call_prefetch(builder, builder.inttoptr(address, I8.as_pointer()))


@instruction(types.int64, types.int64, types.int64)
def shift_right(builder: Any, bits: Any, count: Any) -> Any:
    """A logical shift. Kernels keep bits in int64, because Numba makes a float of uint64 + int64."""
    return builder.lshr(bits, count)


@instruction(types.int64, types.int64)
def trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, I1(0))


@instruction(types.int64, types.int64)
def bit_length(builder: Any, bits: Any) -> Any:
    return builder.sub(I64(64), builder.ctlz(bits, I1(0)))


@instruction(types.int64, types.int64)
def count_ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@instruction(types.int64, types.int64)
def swap_bytes(builder: Any, bits: Any) -> Any:
    return builder.bswap(bits)


@instruction(types.int64, types.float32)
def float_bits(builder: Any, value: Any) -> Any:
    return builder.sext(builder.bitcast(value, I32), I64)


@instruction(types.float32, types.int64)
def bits_float(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, I32), F32)


@instruction(types.int64, types.float64)
def double_bits(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, I64)


@instruction(types.float64, types.int64)
def bits_double(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, F64)
