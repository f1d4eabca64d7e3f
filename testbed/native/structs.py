"""Kernels and Python share data through structs.

A subclass of `Struct` lists its fields as annotations: numbers, buffers, other structs, and buffers that are given
`room` inside the struct itself. A kernel holds a struct by reference. Python sees a NumPy record of the same layout.
"""

import ctypes
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, get_args, get_origin

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model

from testbed.native.buffers import CHECKED, Buffer, BufferType, Memory, buffer_type, over_array, widen_type

Int32 = Annotated[int, np.int32]
Float32 = Annotated[float, np.float32]
_CACHE_LINE = 64
_STORED_BUFFER = np.dtype((np.int64, 3 if CHECKED else 1))
_OFFSET = ir.IntType(64)


class _InlineArray(NamedTuple):
    elements: int


def room(elements: int) -> Any:
    """Make a buffer field hold that many elements in the struct itself, starting on a cache line."""
    return _InlineArray(elements)


class _Field(NamedTuple):
    kind: Any  # This is Numba's type.
    dtype: np.dtype
    offset: int
    is_inline: bool


class StructType(types.Type):
    def __init__(self, struct: type["Struct"]) -> None:
        self.struct = struct
        super().__init__(f"{struct.__module__}.{struct.__name__}")


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, ir.IntType(8).as_pointer())


def _describe(annotation: Any, default: Any) -> tuple[Any, np.dtype, int]:
    """Return a field's Numba type, its dtype and its alignment."""
    origin = get_origin(annotation)
    if origin is Annotated or annotation in (int, float):
        dtype = np.dtype(get_args(annotation)[1] if origin else annotation)
        return numba.from_dtype(dtype), dtype, dtype.itemsize
    if origin is Buffer:
        [struct] = get_args(annotation)
        kind, element = BufferType(StructType(struct), struct.dtype.itemsize), struct.dtype
    elif issubclass(annotation, Struct):
        return StructType(annotation), np.dtype((np.uint8, annotation.dtype.itemsize)), annotation.alignment
    else:
        kind, element = buffer_type(annotation.dtype), annotation.dtype
    if isinstance(default, _InlineArray):
        return kind, np.dtype((np.uint8, element.itemsize * default.elements)), _CACHE_LINE
    return kind, _STORED_BUFFER, 8


_by_field_names: dict[tuple[str, ...], type["Struct"]] = {}


class Struct:
    dtype: ClassVar[np.dtype]
    alignment: ClassVar[int]
    members: ClassVar[dict[str, _Field]]

    def __init_subclass__(cls) -> None:
        cls.members, cls.alignment, size = {}, 1, 0
        for name, annotation in cls.__annotations__.items():
            kind, dtype, alignment = _describe(annotation, vars(cls).get(name))
            size += -size % alignment
            cls.members[name] = _Field(kind, dtype, size, isinstance(kind, StructType) or name in vars(cls))
            size, cls.alignment = size + dtype.itemsize, max(cls.alignment, alignment)
        _, formats, offsets, _ = zip(*cls.members.values(), strict=True)
        layout = {"names": list(cls.members), "formats": formats, "offsets": offsets}
        cls.dtype = np.dtype(layout | {"itemsize": size + -size % cls.alignment})  # type: ignore[call-overload]
        _by_field_names[tuple(cls.members)] = cls


class Instance:
    """This is one struct that Python has filled in. It keeps alive the arrays that its buffers point to."""

    def __init__(self, struct: type[Struct], **values: Any) -> None:
        space = np.zeros(struct.dtype.itemsize + _CACHE_LINE, np.uint8)
        start = -space.ctypes.data % _CACHE_LINE
        self.array = space[start : start + struct.dtype.itemsize].view(struct.dtype)  # Kernels take this.
        self._struct = struct
        self._values: dict[str, Any] = {}
        self.update(**values)

    def update(self, **values: Any) -> None:
        self._values |= values
        for name, value in values.items():
            field = self._struct.members[name]
            value = value.array if isinstance(value, Instance) else value
            if isinstance(field.kind, BufferType) and not field.is_inline:
                if value.itemsize != field.kind.item_bytes or not value.flags.c_contiguous:
                    raise TypeError(f"{name} is a {field.kind}, which this array of {value.dtype} cannot be")
                address = value.ctypes.data
                value = (address, address, address + value.nbytes) if CHECKED else address
            self.array[name] = value.view(np.uint8) if field.is_inline else value

    def read(self, name: str, count: int) -> np.ndarray:
        """Copy the first numbers of a buffer that a kernel has set, whose memory must still be alive."""
        dtype, address = np.dtype(str(self._struct.members[name].kind.element)), int(self.array[name].flat[0])
        return np.frombuffer(ctypes.string_at(address, count * dtype.itemsize), dtype)


def _place(context: Any, builder: Any, struct: Any, field: _Field) -> Memory:
    pointer = builder.gep(struct, [_OFFSET(field.offset)])
    return Memory.from_pointer(context, builder, pointer, _OFFSET(field.dtype.itemsize))


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return widen_type(kind.struct.members[name].kind) if name in kind.struct.members else None


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    field = kind.struct.members[name]
    place = _place(context, builder, struct, field)
    if field.is_inline:
        return place.pointer if isinstance(field.kind, StructType) else place.value
    return context.cast(builder, place.load(context.get_data_type(field.kind)), field.kind, widen_type(field.kind))


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    field = signature.args[0].struct.members[name]
    _place(context, builder, values[0], field).store(context.cast(builder, values[1], signature.args[1], field.kind))


@intrinsic
def _structs_of(context: Any, array: Any) -> Any:
    struct = _by_field_names[tuple(name for name, _ in array.dtype.members)]
    return over_array(array, BufferType(StructType(struct), struct.dtype.itemsize))


if TYPE_CHECKING:

    def structs_of(array: np.ndarray) -> Buffer[Any]:
        """Make a buffer of an array that has a struct's dtype."""
else:
    structs_of = _structs_of
