"""The checks that keep a user's compiled function as safe as it is in Python.

Each is an intrinsic that `guarded_compiler.py` inserts into the function. Arithmetic on floats has none, so that it
still vectorises.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from testbed.native.vector_ir import F64, I8, I32, I64, call_llvm

_TURNS_A_LOOK = 1 << 16
_MOST_STACK, _BAND = 1 << 20, 1 << 15
_LARGEST_INTEGER = 2.0**63


def _variable(builder: Any, name: str) -> Any:
    if name not in builder.module.globals:
        variable = ir.GlobalVariable(builder.module, I64, name)
        variable.linkage, variable.initializer = "internal", I64(0)
    return builder.module.globals[name]


@intrinsic
def heed_signals(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = _variable(builder, "turns")
        turns = builder.add(builder.load(counter), I64(1))
        builder.store(turns, counter)
        with builder.if_then(builder.icmp_unsigned("==", builder.and_(turns, I64(_TURNS_A_LOOK - 1)), I64(0)), False):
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


@intrinsic
def check_power(context: Any, base: Any, exponent: Any) -> Any:
    """Raise if an integer is taken to a negative integer's power, for which Numba would give zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(base, types.Integer) and isinstance(exponent, types.Integer) and exponent.signed:
            with builder.if_then(builder.icmp_signed("<", values[1], values[1].type(0)), False):
                context.call_conv.return_user_exc(builder, ValueError, ())
        return context.get_dummy_value()

    return types.none(base, exponent), generate


def as_real(value: Any) -> Any:
    """Turn integers into floats, and leave anything else as it is."""


@overload(as_real)
def _as_real(value):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambdas have.
    is_whole = isinstance(getattr(value, "dtype", value), types.Integer)
    return (lambda value: value * 1.0) if is_whole else lambda value: value
