"""A subroutine is a function that only kernels call.

Numba optimises each function, with everything that it calls, and makes machine code of it. Deep in a kernel that work
is done many times over and then thrown away. A subroutine is only lowered to LLVM IR, which its kernel optimises once.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.extending import intrinsic


class _UnoptimisedLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
                # Tuned for AMD's Zen, LLVM unrolls every loop many times. Ours are mostly too short to gain.
                if module.triple.startswith("x86_64"):
                    set.add(function.attributes, '"tune-cpu"="generic"')
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        # LLVM would not inline Numba's own small functions, such as `min`, into one that is tuned differently.
        for function in self._final_module.functions:
            if not function.is_declaration and function.name.startswith("_ZN5numba7cpython"):
                function.add_function_attribute("alwaysinline")

    def _finalize_final_module(self) -> None:
        self._finalized = True


def subroutine(function: Callable[..., Any], **options: bool) -> Any:
    declared = inspect.signature(function)

    @cache
    def lower(arguments: tuple[Any, ...]) -> Any:
        flags, context = compiler.Flags(), cpu_target.target_context
        # NumPy's error model spares each division a test for zero.
        cpu_target.options.parse_as_flags(flags, {"nopython": True, "error_model": "numpy", **options})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        library = _UnoptimisedLibrary(context.codegen(), function.__qualname__)
        return compiler.compile_extra(cpu_target.typing_context, context, function, arguments, None, flags, {}, library)

    def typer(_: Any, *given: Any) -> Any:
        omitted = (types.Omitted(parameter.default) for parameter in list(declared.parameters.values())[len(given) :])
        lowered = lower((*map(types.unliteral, given), *omitted))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([lowered.library])
            return context.call_internal(builder, lowered.fndesc, signature, values)

        return lowered.signature, generate

    compiled = as_intrinsic(typer, function)
    compiled.in_python = function
    return compiled


def as_intrinsic(typer: Any, like: Callable[..., Any]) -> Any:
    """Make an intrinsic of `typer(context, *types)`, with the name and the parameters of another function."""
    context = inspect.Parameter("context_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    typer.__signature__ = inspect.Signature([context, *inspect.signature(like).parameters.values()])
    typer.__name__ = like.__name__
    return intrinsic(typer)
