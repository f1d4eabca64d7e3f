"""Kernels are compiled for the processor that Numba reports."""

from functools import cache

from numba.core.registry import cpu_target


@cache
def target() -> tuple[str, str, str]:
    """Return the triple, the processor and its features. They are Numba's own, so all its settings are honoured."""
    return cpu_target.target_context.codegen().magic_tuple()


def has(feature: str) -> bool:
    return f"+{feature}" in target()[2].split(",")


def lanes() -> int:
    """Return how many 32-bit values are unpacked at a time. The stored layout is the same for any number."""
    return 16 if has("avx512f") else 8
