"""These checks keep a user's compiled function as safe as it is in Python.

`guarded_compiler.py` inserts them into the function. Arithmetic on floats has none, so that it still vectorises.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from testbed.native.vector_ir import F64, I8, I32, I64, call_llvm

_ITERATIONS_PER_CHECK = 1 << 16
_MOST_STACK, _BAND = 1 << 20, 1 << 15
_LARGEST_INTEGER = 2.0**63


def _variable(builder: Any, name: str) -> Any:
    if name not in builder.module.globals:
        variable = ir.GlobalVariable(builder.module, I64, name)
        variable.linkage, variable.initializer = "internal", I64(0)
    return builder.module.globals[name]


@intrinsic
def check_signals(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = _variable(builder, "turns")
        turns = builder.add(builder.load(counter), I64(1))
        builder.store(turns, counter)
        with builder.if_then(
            builder.icmp_unsigned("==", builder.and_(turns, I64(_ITERATIONS_PER_CHECK - 1)), I64(0)), False
        ):
            # Only the main thread handles signals, so it gets a chance at the GIL first.
            state = call_llvm(builder, "PyEval_SaveThread", I8.as_pointer())
            call_llvm(builder, "PyEval_RestoreThread", ir.VoidType(), state)
            with builder.if_then(builder.icmp_signed("<", call_llvm(builder, "PyErr_CheckSignals", I32), I32(0))):
                context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic
def check_stack(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Endless recursion must cross a narrow band far below the outermost call. A frame that is anywhere beyond
        # belongs to a new outermost call, perhaps on another thread. Storing its address also prevents tail calls.
        with builder.goto_entry_block():
            frame = builder.ptrtoint(builder.alloca(I64), I64)
        outermost = _variable(builder, "outermost")
        depth = builder.sub(builder.load(outermost), frame)
        with builder.if_else(builder.icmp_unsigned(">", depth, I64(_MOST_STACK + _BAND))) as (new_call, nested):
            with new_call:
                builder.store(frame, outermost)
            with nested, builder.if_then(builder.icmp_unsigned(">", depth, I64(_MOST_STACK)), False):
                context.call_conv.return_user_exc(builder, RecursionError, ())
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic
def check_conversion(context: Any, value: Any) -> Any:
    """Raise if the value is a float that no integer can stand for."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(value, types.Float):
            size = call_llvm(builder, "llvm.fabs.f64", F64, context.cast(builder, values[0], value, types.float64))
            with builder.if_then(builder.fcmp_unordered(">=", size, F64(_LARGEST_INTEGER)), False):
                context.call_conv.return_user_exc(builder, OverflowError, ())
        return context.get_dummy_value()

    return types.none(value), generate


@intrinsic
def check_division(context: Any, dividend: Any, divisor: Any) -> Any:
    """Raise if an integer is divided by zero, for which Numba would give zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if all(isinstance(kind, types.Integer | types.Boolean) for kind in (dividend, divisor)):
            with builder.if_then(builder.icmp_unsigned("==", values[1], values[1].type(0)), False):
                context.call_conv.return_user_exc(builder, ZeroDivisionError, ())
        return context.get_dummy_value()

    return types.none(dividend, divisor), generate


def _is_whole(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Integer)


def check_power(base: Any, exponent: Any) -> None:
    """Raise if a power of integers is too large or has a negative exponent. Numba would wrap round or give zero."""


@overload(check_power)
def _check_power(base, exponent):  # type: ignore[no-untyped-def]  # Numba wants the same signature as below.
    if not (_is_whole(base) and _is_whole(exponent)):
        return lambda base, exponent: None
    # An array keeps its own type, whereas a single number is widened.
    limit = float(base.dtype.maxval + 1) if isinstance(base, types.Array) else _LARGEST_INTEGER

    def check(base, exponent):  # type: ignore[no-untyped-def]
        if np.any(exponent < 0) or np.any(np.abs(base * 1.0) ** exponent >= limit):
            raise OverflowError

    return check


def as_real(value: Any) -> Any:
    """Turn integers into floats, and leave anything else as it is."""


@overload(as_real)
def _as_real(value):  # type: ignore[no-untyped-def]
    return (lambda value: value * 1.0) if _is_whole(value) else lambda value: value


def as_real_in_place(value: Any) -> Any:
    """Turn one integer into a float. An array must stay itself, since `**=` changes it for all who hold it."""


@overload(as_real_in_place)
def _as_real_in_place(value):  # type: ignore[no-untyped-def]
    return (lambda value: value * 1.0) if isinstance(value, types.Integer) else lambda value: value
