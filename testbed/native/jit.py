"""These decorators turn Python into kernels.

`kernel` is called from Python and kept on disk. `helper` and `inline` are called from kernels only.
None of them counts references, which would cost more than a short loop does, so none can allocate an array:
the `allocating` ones can.
"""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from testbed.errors import notes
from testbed.native.cache import folder_for, sole_compiler, sources_of
from testbed.native.subroutines import subroutine

Compiled = Callable[..., Any]
F = TypeVar("F", bound=Compiled)

_said_compiling = threading.Event()


def _jit(function: Compiled, **options: bool) -> Any:
    # NumPy's error model spares each division a test for zero.
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


class _KernelCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it needs to compile, SciPy too, which is half of a command's start-up."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # A damaged file can fail in any way, and is only a cache.
            self.flush()
            return None


def keep_on_disk(dispatcher: Any) -> Any:
    """Give a Numba function our cache. Nothing is written until it is first called."""
    sources_of(dispatcher.py_func.__module__)
    compile_or_load = dispatcher.compile

    @global_compiler_lock
    def compile_once(signature: Any) -> Any:
        function = dispatcher.py_func
        folder = folder_for(function.__module__)
        if isinstance(dispatcher._cache, NullCache):
            users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher._cache = _KernelCache(function)
            finally:
                numba.config.CACHE_DIR = users_folder
        name = f"{function.__qualname__} {signature} {function.__code__.co_filename}"
        ready = folder / f"{function.__qualname__}-{hashlib.sha256(name.encode()).hexdigest()[:16]}.ready"
        if ready.exists():
            return compile_or_load(signature)
        if not _said_compiling.is_set():
            _said_compiling.set()
            notes.info("Compiling a feature or a model for its first use here. This takes up to a minute, once.")
        with sole_compiler(folder):
            if not ready.exists():
                notes.debug(f"This rank compiles {function.__qualname__}.")
            compiled = compile_or_load(signature)
            ready.touch()
        return compiled

    dispatcher.compile = compile_once
    return dispatcher


def kernel(function: Compiled) -> Compiled:
    return keep_on_disk(_jit(function, _nrt=False))


def helper(function: F) -> F:
    return subroutine(function, _nrt=False, forceinline=False)


def allocating_kernel(function: Compiled) -> Compiled:
    return keep_on_disk(_jit(function, _nrt=True))


def allocating_helper(function: Compiled) -> Compiled:
    return subroutine(function, _nrt=True, forceinline=False)


def inline(function: F) -> F:
    return subroutine(function, _nrt=False, forceinline=True)


def compile_for_address(function: Compiled, *arguments: Any) -> tuple[int, object]:
    """Compile a function that kernels will call by address. Return the address, and what keeps its code alive."""
    dispatcher = keep_on_disk(_jit(function, _nrt=True, no_cpython_wrapper=True))
    dispatcher.compile(arguments)
    compiled = dispatcher.overloads[arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name), dispatcher
