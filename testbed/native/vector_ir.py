"""The vector instructions share these pieces of LLVM IR.

LLVM has no portable shuffle by a run-time pattern. So x86's instructions are named here, and any other processor gets
the same result lane by lane.
"""

from typing import Any

from llvmlite import ir

from testbed.native.target import has

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), values)


def constants(element: Any, values: Any) -> Any:
    values = list(values)
    return ir.VectorType(element, len(values))(values)


def pick(builder: Any, first: Any, places: Any, second: Any = None) -> Any:
    """Shuffle by a fixed pattern. Places beyond the first vector are those of the second."""
    return builder.shuffle_vector(first, first if second is None else second, constants(I32, places))


def splat(builder: Any, value: Any, lanes: int, element: Any = None) -> Any:
    """Repeat a value in every lane, after cutting it to the element's width."""
    value = builder.trunc(value, element) if element else value
    return pick(builder, builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0)), [0] * lanes)


def shuffle_bytes(builder: Any, table: Any, pattern: Any) -> Any:
    """Look each byte of the pattern up in its own 16 bytes of the table. A byte from 128 up gives zero."""
    if has("avx2"):
        name = "llvm.x86.avx2.pshuf.b" if table.type.count == 32 else "llvm.x86.ssse3.pshuf.b.128"
        return call_llvm(builder, name, table.type, table, pattern)
    result = table.type(ir.Undefined)
    for lane in range(table.type.count):
        place = builder.extract_element(pattern, I32(lane))
        byte = builder.extract_element(table, builder.or_(builder.and_(place, I8(15)), I8(lane & 16)))
        byte = builder.select(builder.icmp_signed("<", place, I8(0)), I8(0), byte)
        result = builder.insert_element(result, byte, I32(lane))
    return result


def call_prefetch(builder: Any, pointer: Any) -> None:
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))
