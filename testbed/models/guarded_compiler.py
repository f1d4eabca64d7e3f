"""This compiler adds guards to a user's function, and notes which statistics it reads.

Arrays are checked against their bounds. One compiler pass inserts the other checks of `guards.py`. Another reads the
types, which alone can tell `doc.max_tf` from `term.max_tf`, and refuses whatever would escape the checks.
"""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import analysis, compiler, compiler_machinery, ir, ir_utils, typed_passes, untyped_passes
from numba.core.dispatcher import Dispatcher

from testbed.errors import UserError
from testbed.models.guards import (
    as_real,
    as_real_in_place,
    check_conversion,
    check_division,
    check_power,
    check_signals,
    check_stack,
)
from testbed.models.numba_helpers import REMEDY, NumbaHelper, is_users_extension
from testbed.models.statistics import Doc

_CONVERSIONS = (int, round, math.floor, math.ceil, math.trunc, np.int64, np.int32)
_DIVISIONS = (operator.floordiv, operator.mod, operator.ifloordiv, operator.imod)
_POWERS = (operator.pow, operator.ipow)
# Numba checks no bounds in these, even when asked to.
_UNCHECKED = (np.take_along_axis, np.lib.stride_tricks.as_strided, numba.carray, numba.farray)
ONLY_NUMBERS = "{} is a vectorize function, to which a model may give numbers but not arrays. Call it in a loop."
_NO_NAMES = (
    "this line compares a number with text. A model sees fields, terms and document values as numbers. "
    "To weigh a field by its name, give --field-weights."
)
LOOPS = "loops"  # A function that has a loop or calls itself has this among its reads.


@dataclass
class Compilation:
    """A function and all its helpers share this.

    Python's powers of integers never overflow, and are floats if the exponent is negative. Numba's wrap round or are
    zero. So powers are made floats unless `whole_powers` is set, which a function needs if it uses one as an index.
    Those powers, and those of a helper that was written for Numba, stay integers and are checked.
    """

    whole_powers: bool = False
    has_powers: bool = False
    reads: set[str] = field(default_factory=set)  # Compiling adds the statistics that are read, as "doc.length".


def _call(block: Any, guard: Any, *arguments: Any) -> list[Any]:
    name, result = (block.scope.redefine(stem, block.loc) for stem in ("$guard", "$guarded"))
    return [
        ir.Assign(ir.Global("guard", guard, block.loc), name, block.loc),
        ir.Assign(ir.Expr.call(name, arguments, (), block.loc), result, block.loc),
    ]


def _constant(function_ir: Any, variable: Any) -> Any:
    """Return the global, or the attribute of a global, that the variable holds. Return None for anything else."""
    definition = ir_utils.guard(ir_utils.get_definition, function_ir, variable)
    if isinstance(definition, ir.Expr) and definition.op == "getattr":
        return getattr(_constant(function_ir, definition.value), definition.attr, None)
    return definition.value if isinstance(definition, ir.Global | ir.FreeVar) else None


def _is_negated(function_ir: Any, variable: Any) -> bool:
    definition = ir_utils.guard(ir_utils.get_definition, function_ir, variable)
    if isinstance(definition, ir.Const):
        return isinstance(definition.value, int) and definition.value < 0
    return isinstance(definition, ir.Expr) and definition.op == "unary" and definition.fn is operator.neg


def _before_power(base: Any, exponent: Any, block: Any, state: Any, in_place: bool = False) -> tuple[list[Any], Any]:
    """Return the steps that come before a power, and the base that it then takes."""
    function = state.func_id.func
    function.compilation.has_powers = True
    is_whole = function.is_numbas or function.compilation.whole_powers
    if is_whole and not _is_negated(state.func_ir, exponent):
        return _call(block, check_power, base, exponent), base
    steps = _call(block, as_real_in_place if in_place else as_real, base)
    return [*steps, *_call(block, check_power, steps[-1].target, exponent)], steps[-1].target


def _checks_before(value: Any, block: Any, state: Any) -> list[Any]:
    if isinstance(value, ir.Expr) and value.op in ("binop", "inplace_binop") and value.fn in _POWERS:
        steps, value.lhs = _before_power(value.lhs, value.rhs, block, state, value.op == "inplace_binop")
        return steps
    if isinstance(value, ir.Expr) and value.op in ("binop", "inplace_binop") and value.fn in _DIVISIONS:
        return _call(block, check_division, value.lhs, value.rhs)
    if isinstance(value, ir.Expr) and value.op == "call" and not value.kws:
        callee = _constant(state.func_ir, value.func)
        if any(callee is power for power in (pow, np.power, *_POWERS)) and len(value.args) == 2:
            steps, base = _before_power(value.args[0], value.args[1], block, state, callee is operator.ipow)
            value.args = [base, value.args[1]]
            return steps
        if callee is divmod and len(value.args) == 2:
            return _call(block, check_division, *value.args)
        if any(callee is conversion for conversion in _CONVERSIONS) and len(value.args) == 1:
            return _call(block, check_conversion, *value.args)
    return []


def _with_checks(block: Any, state: Any) -> Iterator[Any]:
    for statement in block.body:
        value = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(value, ir.Global) and isinstance(value.value, Dispatcher) and not _is_guarded(value.value):
            # Numba has made this of a lambda or an inner function.
            value.value = compile_guarded(value.value.py_func, state.func_id.func.compilation)
        yield from _checks_before(value, block, state)
        yield statement


def _is_guarded(dispatcher: Any) -> bool:
    return hasattr(getattr(dispatcher, "py_func", None), "compilation")


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _InsertGuards(compiler_machinery.FunctionPass):
    _name = "testbed_insert_guards"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks, function = state.func_ir.blocks, state.func_id.func
        graph = analysis.compute_cfg_from_blocks(blocks)
        order = {label: place for place, label in enumerate(graph.topo_order())}
        for label, place in order.items():
            block = blocks[label]
            block.body = list(_with_checks(block, state))
            if any(order[successor] <= place for successor, _ in graph.successors(label)):
                block.body[-1:-1] = _call(block, check_signals)
                function.compilation.reads.add(LOOPS)
        if function.is_recursive:
            entry = blocks[graph.entry_point()]
            entry.body[-1:-1] = _call(entry, check_signals)
            entry.body[:0] = _call(entry, check_stack)
            function.compilation.reads.add(LOOPS)
        return True


def _statistics_in(expression: Any, kinds: Any) -> Iterator[str]:
    """An argument that is used other than by name, or given to code that is not ours, may have any statistic read."""
    callee = getattr(kinds[expression.func.name], "dispatcher", None) if expression.op == "call" else None
    for variable in expression.list_vars() if expression.op != "phi" and not _is_guarded(callee) else ():
        owner = getattr(kinds[variable.name], "instance_class", None)
        if owner and owner.__module__ == Doc.__module__:
            names = [expression.attr] if expression.op == "getattr" else owner._fields
            # Only a norm or an addend has vector lengths, and it has to name them.
            names = [name for name in names if expression.op == "getattr" or "vector" not in name]
            yield from (f"{owner.__name__.lower()}.{name}" for name in names)


def _is_unchecked(node: Any, kinds: Any) -> bool:
    """Return whether this expression or statement could reach past the end of an array unnoticed."""
    if isinstance(node, ir.SetItem | ir.StaticSetItem):
        return isinstance(kinds[node.target.name], types.NumpyFlatType)
    operation = node.op if isinstance(node, ir.Expr) else None
    if operation in ("getitem", "static_getitem"):
        return isinstance(kinds[node.value.name], types.NumpyFlatType)
    if operation != "call":
        return False
    callee = kinds[node.func.name]
    if isinstance(callee, types.Dispatcher):
        return not _is_guarded(callee.dispatcher)
    key = getattr(callee, "typing_key", None)
    if key is np.take or (isinstance(key, tuple) and key[-1] == "take"):  # Only a take with no axis is checked.
        return len(node.args) + len(node.kws) > 1 + (key is np.take)
    is_pointer = isinstance(callee, types.ExternalFunctionPointer | types.FunctionType)
    return is_pointer or is_users_extension(callee) or any(key is function for function in _UNCHECKED)


def _compares_text_with_number(expression: Any, kinds: Any) -> bool:
    """Such a test has the same answer for every document, so the model would run and quietly ignore it."""
    if expression.op != "binop" or expression.fn not in (operator.eq, operator.ne, operator.contains):
        return False
    sides = [kinds[side.name] for side in (expression.lhs, expression.rhs)]
    members = [side if isinstance(side, types.BaseTuple) else [getattr(side, "dtype", side)] for side in sides]
    items = [{types.unliteral(member) for member in side} for side in members]
    return {types.unicode_type} in items and any(isinstance(item, types.Number) for side in items for item in side)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _ReadTypes(compiler_machinery.FunctionPass):
    _name = "testbed_read_types"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_id.func
        file = function.__code__.co_filename
        if function.is_ufunc and any(isinstance(kind, types.Array) for kind in state.args):
            raise UserError(f"{file}:{state.func_ir.loc.line}: {ONLY_NUMBERS.format(function.__name__)}")
        for block in state.func_ir.blocks.values():
            for node in (*block.find_exprs(), *block.body):
                if _is_unchecked(node, state.typemap):
                    raise UserError(f"{file}:{node.loc.line}: array reads cannot be checked in this line. {REMEDY}")
            for expression in block.find_exprs():
                if _compares_text_with_number(expression, state.typemap):
                    raise UserError(f"{file}:{expression.loc.line}: {_NO_NAMES}")
                function.compilation.reads.update(_statistics_in(expression, state.typemap))
        return False


class _GuardingCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_InsertGuards, untyped_passes.MakeFunctionToJitFunction)
        passes.add_pass_after(_ReadTypes, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


def compile_guarded(function: Any, compilation: Compilation, helper: NumbaHelper | None = None) -> Any:
    """Make a guarded Numba function, which is compiled when a caller is."""
    function.compilation, function.is_recursive = compilation, False
    function.is_numbas, function.is_ufunc = bool(helper), bool(helper and helper.is_ufunc)
    options = helper.options if helper else {"error_model": "numpy"}
    ours = {
        "boundscheck": True,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "_nrt": True,
    }
    return numba.njit(pipeline_class=_GuardingCompiler, **options | ours)(function)
