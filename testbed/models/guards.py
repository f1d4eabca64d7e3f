"""What keeps a user's compiled function as safe as it is in Python.

Arrays are checked against their bounds. Integer division is checked for zero, and conversion to an integer for values
that have none. A compiler pass adds a look at pending signals to each loop, and a look at the stack to each function
that can call itself. Arithmetic on floats has no checks, so that it still vectorises.
"""

import dis
import math
from collections.abc import Callable
from types import CodeType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import analysis, compiler, compiler_machinery, typed_passes, untyped_passes
from numba.core import ir as numba_ir
from numba.extending import intrinsic

from testbed.native.jit import inline
from testbed.native.vector_ir import I8, I32, I64, call_llvm

_TURNS_A_LOOK = 1 << 16
_MOST_STACK, _BAND = 1 << 20, 1 << 15
_LARGEST_INTEGER = 2.0**63


def _variable(builder: Any, name: str) -> Any:
    if name not in builder.module.globals:
        variable = ir.GlobalVariable(builder.module, I64, name)
        variable.linkage, variable.initializer = "internal", I64(0)
    return builder.module.globals[name]


@intrinsic
def _heed_signals(context: Any) -> Any:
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
def _check_stack(context: Any) -> Any:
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


def _insert_call(block: Any, place: int, function: Any) -> None:
    name, result = (block.scope.redefine(stem, block.loc) for stem in ("$guard", "$guarded"))
    block.body[place:place] = [
        numba_ir.Assign(numba_ir.Global("guard", function, block.loc), name, block.loc),
        numba_ir.Assign(numba_ir.Expr.call(name, (), (), block.loc), result, block.loc),
    ]


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _InsertGuards(compiler_machinery.FunctionPass):
    _name = "testbed_insert_guards"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        graph = analysis.compute_cfg_from_blocks(blocks)
        order = {label: place for place, label in enumerate(graph.topo_order())}
        for label, place in order.items():
            if any(order[successor] <= place for successor, _ in graph.successors(label)):
                _insert_call(blocks[label], -1, _heed_signals)
        if state.func_id.func.is_recursive:
            for guard in (_check_stack, _heed_signals):
                _insert_call(blocks[graph.entry_point()], state.func_id.arg_count, guard)
        return True


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _NoteStatistics(compiler_machinery.FunctionPass):
    """Only the types can tell `doc.max_tf` from `term.max_tf`, whatever the arguments are called."""

    _name = "testbed_note_statistics"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for expression in block.find_exprs("getattr"):
                if owner := getattr(state.typemap[expression.value.name], "instance_class", None):
                    state.func_id.func.reads.add(f"{owner.__name__.lower()}.{expression.attr}")
        return False


class _GuardingCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_InsertGuards, untyped_passes.InlineClosureLikes)
        passes.add_pass_after(_NoteStatistics, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


def _may_divide_integers(code: CodeType) -> bool:
    marks = {instruction.argrepr.removesuffix("=") for instruction in dis.get_instructions(code)}
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return not marks.isdisjoint(("//", "%")) or "divmod" in code.co_names or any(map(_may_divide_integers, inner))


def compile_guarded(function: Any, reads: set[str]) -> Any:
    """Make a guarded Numba function. Compiling it adds the statistics that it reads, as "doc.length", to `reads`."""
    function.reads, function.is_recursive = reads, False
    return numba.njit(
        pipeline_class=_GuardingCompiler,
        boundscheck=True,
        error_model="python" if _may_divide_integers(function.__code__) else "numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=True,
    )(function)


def _checked(convert: Callable[[float], int]) -> Any:
    def checked(value: float) -> int:
        if not abs(value) < _LARGEST_INTEGER:
            raise OverflowError
        return convert(value)

    return inline(checked)


CONVERSIONS = {convert: _checked(convert) for convert in (int, math.floor, math.ceil, math.trunc)}
