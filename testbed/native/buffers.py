"""Kernels reach memory through typed pointers.

A `Buffer` is a pointer that knows the type of its elements. It costs one register, and unlike an array it has no test
for a negative index. `buffer + n` is the buffer that starts n elements later. Integers are read as int64 whatever their
width, because Numba makes a float of `uint64 + int64`.

With NUMBA_BOUNDSCHECK=1 a buffer also carries its limits, and any access outside them raises IndexError.
"""

import inspect
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from testbed.native.subroutines import as_intrinsic
from testbed.native.vector_ir import call_prefetch

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Float64 = Annotated[float, np.float64]  # In a stub, this stands for a float64.

CHECKED = bool(numba.config.BOUNDSCHECK)
_BYTE, _LONG = ir.IntType(8), ir.IntType(64)
_POINTER = _BYTE.as_pointer()
REPRESENTATION = ir.LiteralStructType([_POINTER] * 3) if CHECKED else _POINTER  # It is a position and limits.


class Buffer(Generic[T]):
    """Annotations name this type. Its values exist only inside kernels."""

    dtype: ClassVar[np.dtype]

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...
        def __setitem__(self, index: int, value: T) -> None: ...
        def __add__(self, count: int) -> Self: ...


class Bytes(Buffer[int]):
    dtype = np.dtype(np.uint8)


class Ints(Buffer[int]):
    dtype = np.dtype(np.int32)


class Longs(Buffer[int]):
    dtype = np.dtype(np.int64)


class Floats(Buffer[float]):
    dtype = np.dtype(np.float32)


class Doubles(Buffer[float]):
    dtype = np.dtype(np.float64)


class BufferType(types.Type):
    """This is Numba's type for a buffer. An element is a number, or a struct that is reached by reference."""

    def __init__(self, element: Any, item_bytes: int) -> None:
        self.element, self.item_bytes = element, item_bytes
        super().__init__(f"Buffer[{element}]")


@register_model(BufferType)
class _BufferModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: BufferType) -> None:
        super().__init__(manager, kind, REPRESENTATION)


def buffer_type(dtype: np.dtype) -> BufferType:
    return BufferType(numba.from_dtype(dtype), dtype.itemsize)


def widen_type(element: Any) -> Any:
    """Return the type as which an element is read."""
    return types.int64 if isinstance(element, types.Integer) else element


class Memory:
    """It stands for a buffer while LLVM IR is being written. Offsets are in bytes."""

    def __init__(self, context: Any, builder: Any, value: Any) -> None:
        self._context, self._builder, self.value = context, builder, value
        self.pointer = builder.extract_value(value, 0) if CHECKED else value

    @classmethod
    def from_pointer(cls, context: Any, builder: Any, pointer: Any, size: Any) -> "Memory":
        value = pointer = builder.bitcast(pointer, _POINTER)
        if CHECKED:
            value = REPRESENTATION(ir.Undefined)
            for place, limit in enumerate((pointer, pointer, builder.gep(pointer, [size]))):
                value = builder.insert_value(value, limit, place)
        return cls(context, builder, value)

    def advance(self, offset: Any) -> "Memory":
        pointer = self._builder.gep(self.pointer, [_LONG(offset) if isinstance(offset, int) else offset])
        value = self._builder.insert_value(self.value, pointer, 0) if CHECKED else pointer
        return Memory(self._context, self._builder, value)

    def check_access(self, size: Any) -> Any:
        """Return the pointer, for an access of that many bytes."""
        builder, size = self._builder, _LONG(size) if isinstance(size, int) else size
        if CHECKED:
            start, end = (builder.extract_value(self.value, place) for place in (1, 2))
            before = builder.icmp_unsigned("<", self.pointer, start)
            after = builder.icmp_unsigned(">", builder.gep(self.pointer, [size]), end)
            with builder.if_then(builder.or_(before, after), likely=False):
                message = f"{builder.function.name} reached outside a buffer"
                self._context.call_conv.return_user_exc(builder, IndexError, (message,))
        return self.pointer

    def _typed_pointer(self, kind: Any) -> Any:
        count, element = (kind.count, kind.element) if isinstance(kind, ir.VectorType) else (1, kind)
        pointer = self.check_access(count * self._context.get_abi_sizeof(element))
        return self._builder.bitcast(pointer, kind.as_pointer())

    def load(self, kind: Any) -> Any:
        return self._builder.load(self._typed_pointer(kind), align=1)

    def store(self, value: Any) -> None:
        self._builder.store(value, self._typed_pointer(value.type), align=1)


def instruction(emit: Callable[..., Any]) -> Callable[[F], F]:
    """Give a stub, which states the types and the meaning, the LLVM IR that `emit(builder, *values)` writes.

    A buffer reaches `emit` as a `Memory`, an int as an int64 and a float as a float32.
    """

    def numba_type(annotation: Any) -> Any:
        plain = {int: types.int64, float: types.float32, Float64: types.float64, None: types.none}
        return plain[annotation] if annotation in plain else buffer_type(annotation.dtype)

    def define(stub: F) -> F:
        declared = inspect.signature(stub)
        arguments = [numba_type(parameter.annotation) for parameter in declared.parameters.values()]
        signature = numba_type(declared.return_annotation)(*arguments)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            given = zip(arguments, values, strict=True)
            result = emit(
                builder, *(Memory(context, builder, v) if isinstance(kind, BufferType) else v for kind, v in given)
            )
            return context.get_dummy_value() if result is None else getattr(result, "value", result)

        return cast(F, as_intrinsic(lambda *_: (signature, generate), stub))

    return define


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Memory:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    return Memory(context, builder, values[0]).advance(builder.mul(index, _LONG(signature.args[0].item_bytes)))


def _is_indexing(buffer: Any, index: Any) -> bool:
    return isinstance(buffer, BufferType) and isinstance(index, types.Integer)


@type_callable(operator.getitem)
def _type_of_element(context: Any) -> Any:
    return lambda buffer, index: widen_type(buffer.element) if _is_indexing(buffer, index) else None


@type_callable(operator.setitem)
def _type_of_assignment(context: Any) -> Any:
    return lambda buffer, index, value: types.none if _is_indexing(buffer, index) else None


@type_callable(operator.add)
@type_callable(operator.iadd)
def _type_of_sum(context: Any) -> Any:
    return lambda buffer, count: buffer if _is_indexing(buffer, count) else None


@lower_builtin(operator.getitem, BufferType, types.Integer)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    buffer, memory = signature.args[0], _element(context, builder, signature, values)
    if not isinstance(buffer.element, types.Number):
        return memory.check_access(buffer.item_bytes)
    value = memory.load(context.get_data_type(buffer.element))
    return context.cast(builder, value, buffer.element, signature.return_type)


@lower_builtin(operator.setitem, BufferType, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> None:
    buffer, _, value = signature.args
    _element(context, builder, signature, values).store(context.cast(builder, values[2], value, buffer.element))


@lower_builtin(operator.add, BufferType, types.Integer)
@lower_builtin(operator.iadd, BufferType, types.Integer)
def _move(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _element(context, builder, signature, values).value


def over_array(array: Any, kind: BufferType) -> Any:
    """Return the signature and the IR of an intrinsic that makes a buffer of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = context.make_array(array)(context, builder, values[0])
        return Memory.from_pointer(context, builder, parts.data, builder.mul(parts.nitems, parts.itemsize)).value

    return (kind(array), generate) if array.layout == "C" else None


def _converter(kind: type[T], *others: Any) -> Callable[[np.ndarray], T]:
    buffer = buffer_type(kind.dtype)  # type: ignore[attr-defined]
    accepted = (buffer.element, *others)
    return intrinsic(lambda context, array: over_array(array, buffer) if array.dtype in accepted else None)


# Each of these makes a buffer of an array, which the caller keeps alive. Another dtype does not compile.
bytes_of = _converter(Bytes, types.boolean)
ints_of = _converter(Ints)
longs_of = _converter(Longs)
floats_of = _converter(Floats)
doubles_of = _converter(Doubles)


def _same(builder: Any, memory: Memory) -> Memory:
    return memory


@instruction(_same)
def as_ints(buffer: Bytes) -> Ints:
    """View the bytes as int32 values, at any alignment."""


@instruction(_same)
def as_longs(buffer: Bytes) -> Longs:
    """View the bytes as int64 values, at any alignment."""


@instruction(_same)
def as_floats(buffer: Bytes) -> Floats:
    """View the bytes as float32 values."""


@instruction(_same)
def as_doubles(buffer: Bytes) -> Doubles:
    """View the bytes as float64 values."""


@instruction(lambda builder, memory: builder.ptrtoint(memory.pointer, _LONG))
def address_in(buffer: Bytes) -> int:
    """Return the address at which the buffer stands."""


@intrinsic
def _first(context: Any, buffer: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = builder.mul(values[1], _LONG(buffer.item_bytes))
        return Memory.from_pointer(context, builder, Memory(context, builder, values[0]).check_access(size), size).value

    return buffer(buffer, types.int64), generate


@intrinsic
def _copy(context: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = builder.mul(values[2], _LONG(target.item_bytes))
        pointers = [Memory(context, builder, value).check_access(size) for value in values[:2]]
        move = builder.module.declare_intrinsic("llvm.memmove", [_POINTER, _POINTER, _LONG])
        builder.call(move, [*pointers, size, ir.IntType(1)(0)])
        return context.get_dummy_value()

    return types.none(target, target, types.int64), generate


@intrinsic
def _prefetch(context: Any, buffer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call_prefetch(builder, Memory(context, builder, values[0]).pointer)
        return context.get_dummy_value()

    return types.none(buffer), generate


@intrinsic
def _view_like(context: Any, buffer: Any, sample: Any) -> Any:
    return sample(buffer, sample), lambda context, builder, signature, values: values[0]


def _array_over(buffer: Any, readonly: bool) -> Any:
    kind = types.Array(buffer.element, 1, "C", readonly=readonly)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), _LONG(buffer.item_bytes)
        pointer = Memory(context, builder, values[0]).check_access(builder.mul(values[1], size))
        data = builder.bitcast(pointer, array.data.type)
        context.populate_array(array, data=data, shape=[values[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(buffer, types.int64), generate


@intrinsic
def _item_bytes(context: Any, buffer: Any) -> Any:
    return types.int64(buffer), lambda *_: _LONG(buffer.item_bytes)


B = TypeVar("B", bound=Buffer)

if TYPE_CHECKING:

    def limit_buffer(buffer: B, count: int) -> B:
        """Return the buffer, with its limits drawn in to its next `count` elements."""

    def copy(target: B, source: B, count: int) -> None:
        """Copy elements between buffers, which may overlap."""

    def fetch_ahead(buffer: Buffer) -> None:
        """Ask for the cache line at which the buffer stands. It may lie outside the limits."""

    def view_like(buffer: Buffer, sample: B) -> B:
        """View the buffer as elements of the sample's type."""

    def item_bytes(buffer: Buffer) -> int:
        """Return the size of one element."""

    def as_array(buffer: Buffer, count: int) -> np.ndarray:
        """View the next elements as an array that cannot be written."""

    def as_writable_array(buffer: Buffer, count: int) -> np.ndarray:
        """View the next elements as an array."""
else:
    view_like, item_bytes = _view_like, _item_bytes
    as_array = intrinsic(lambda context, buffer, count: _array_over(buffer, True))
    as_writable_array = intrinsic(lambda context, buffer, count: _array_over(buffer, False))
    limit_buffer, copy, fetch_ahead = _first, _copy, _prefetch
