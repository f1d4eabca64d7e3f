"""Bytes are multiplied for a tile of 64 documents at once. Floats are multiplied in one order on any processor."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from testbed.native.buffers import Bytes, Float64, Floats, Ints, Memory, instruction
from testbed.native.target import has
from testbed.native.vector_ir import F32, F64, I8, I16, I32, I64, call_llvm, pick, splat

QUERY_GROUP = 4
SUM_LANES = 32
_HAS_VNNI = has("avx512vnni") or has("avxvnni")
# These are the documents in a register, and the registers that a query's sums take.
_LANES, _REGISTERS = (16, 4) if has("avx512vnni") else (8, 2) if has("avx2") else (4, 2)
LARGEST_QUERY_CODE = 63 if has("avx2") and not _HAS_VNNI else 127  # AVX2 adds two products in 16 bits.


def _add_four_products(builder: Any, sums: Any, codes: Any, query: Any) -> Any:
    """Add to each sum the products of four unsigned bytes and four signed ones."""
    if _HAS_VNNI:
        return call_llvm(builder, f"llvm.x86.avx512.vpdpbusd.{32 * _LANES}", sums.type, sums, codes, query)
    if has("avx2"):
        pairs = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 16), codes, query)
        return builder.add(sums, call_llvm(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, pairs.type([1] * 16)))
    wide = ir.VectorType(I32, 4 * _LANES)
    products = builder.mul(builder.zext(codes, wide), builder.sext(query, wide))
    for _ in range(2):
        products = builder.add(*(pick(builder, products, range(odd, products.type.count, 2)) for odd in (0, 1)))
    return builder.add(sums, products)


def _multiply(count: int, builder: Any, tile: Memory, queries: Memory, size: Any, out: Memory) -> None:
    kind, codes_kind = ir.VectorType(I32, _LANES), ir.VectorType(I8, 4 * _LANES)
    for first in range(0, 64, _LANES * _REGISTERS):
        documents = range(first, first + _LANES * _REGISTERS, _LANES)
        sums = {
            (query, at): cgutils.alloca_once_value(builder, kind(None)) for query in range(count) for at in documents
        }
        with cgutils.for_range_slice(builder, I64(0), size, I64(4)) as (dimension, _):
            line = tile.advance(builder.mul(dimension, I64(64)))
            codes = {at: line.advance(4 * at).load(codes_kind) for at in documents}
            for query in range(count):
                four = queries.advance(builder.add(builder.mul(size, I64(query)), dimension)).load(I32)
                repeated = builder.bitcast(splat(builder, four, _LANES), codes_kind)
                for at in documents:
                    total = sums[query, at]
                    builder.store(_add_four_products(builder, builder.load(total), codes[at], repeated), total)
        for (query, at), total in sums.items():
            out.advance(4 * (64 * query + at)).store(builder.load(total))


@instruction(partial(_multiply, 1))
def multiply_one(tile: Bytes, query: Bytes, size: int, out: Ints) -> None:
    """Write the products of a tile's 64 documents and a query of `size` signed bytes, which is a multiple of four."""


@instruction(partial(_multiply, QUERY_GROUP))
def multiply_group(tile: Bytes, queries: Bytes, size: int, out: Ints) -> None:
    """Do the same for QUERY_GROUP consecutive queries, and load each code only once."""


def _bounds_at_least(builder: Any, products: Memory, offset: Any, terms: Memory, *numbers: Any) -> Any:
    kind = ir.VectorType(F32, 64)
    sums = builder.sub(products.load(ir.VectorType(I32, 64)), splat(builder, offset, 64, I32))
    first, second, limit = (splat(builder, number, 64) for number in numbers)
    bounds = builder.fmul(builder.sitofp(sums, kind), terms.load(kind))
    for row, factor in ((1, first), (2, second)):
        bounds = call_llvm(builder, "llvm.fmuladd.v64f32", kind, terms.advance(256 * row).load(kind), factor, bounds)
    return builder.bitcast(builder.fcmp_unordered(">=", bounds, limit), I64)


@instruction(_bounds_at_least)
def bounds_at_least(products: Ints, offset: int, terms: Floats, first: float, second: float, limit: float) -> int:
    """Return a bit for each of 64 documents: (product - offset) × term 0 + first × term 1 + second × term 2 ≥ limit."""


def _sum_products(builder: Any, first: Memory, second: Memory, count: Any) -> Any:
    narrow, wide = ir.VectorType(F32, SUM_LANES), ir.VectorType(F64, SUM_LANES)
    total = cgutils.alloca_once_value(builder, wide(None))
    with cgutils.for_range_slice(builder, I64(0), builder.mul(count, I64(4)), I64(4 * SUM_LANES)) as (at, _):
        factors = [builder.fpext(memory.advance(at).load(narrow), wide) for memory in (first, second)]
        builder.store(call_llvm(builder, f"llvm.fmuladd.v{SUM_LANES}f64", wide, *factors, builder.load(total)), total)
    sums = builder.load(total)
    while (half := sums.type.count // 2) > 0:
        sums = builder.fadd(pick(builder, sums, range(half)), pick(builder, sums, range(half, 2 * half)))
    return builder.extract_element(sums, I32(0))


@instruction(_sum_products)
def sum_products(first: Floats, second: Floats, count: int) -> Float64:
    """Add `count` products in SUM_LANES lanes, which divides it, and then add the lanes by halves.

    A product of two float32 is exact in float64, so it makes no difference whether the processor rounds it.
    """
