"""An option is declared once, as a field of a frozen dataclass. Its check, its help and its record come from there."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from testbed.errors import UserError
from testbed.inputs import is_path

REQUIRED: Any = dataclasses.MISSING


class Type(NamedTuple):
    accepts: Callable[[Any], bool]
    description: str
    # The command line spells a value in this way.
    spelling: Literal["text", "switch", "whole", "number", "list", "repeated", "output"] = "text"
    # A string of this type names a file of data, an index, or a method (which may be a user's code).
    names: Literal["data", "index", "method"] | None = None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _is_words(value: Any) -> bool:
    return isinstance(value, str) or (is_collection(value) and all(isinstance(word, str) for word in value))


def _is_index(value: Any) -> bool:
    return is_path(value) or hasattr(value, "snapshot") or (is_collection(value) and all(map(is_path, value)))


def whole_number(least: int, most: float = math.inf) -> Type:
    bounds = f"from {least} up" if most == math.inf else f"from {least} to {most:,}"
    return Type(
        lambda value: _is_number(value) and least <= value <= most and value % 1 == 0,
        f"a whole number {bounds}",
        "whole",
    )


def number(least: float, most: float, description: str) -> Type:
    return Type(lambda value: _is_number(value) and least <= value <= most, description, "number")


def either(first: Type, second: Type, description: str) -> Type:
    """Return a type that takes the values of both, and is spelt as the first is."""
    return first._replace(accepts=lambda value: first.accepts(value) or second.accepts(value), description=description)


ANYTHING = Type(lambda value: True, "anything")
SWITCH = Type(lambda value: isinstance(value, Integral) and value in (0, 1), "True or False", "switch")
NUMBER = number(-math.inf, math.inf, "a number")
TEXT = Type(lambda value: isinstance(value, str), "a string")
NAMES = Type(_is_words, "one or more names", "list")
MAPPING = Type(lambda value: isinstance(value, Mapping) and _is_words(value), "a mapping from names")
FILE = Type(is_path, "the name of a file", names="data")
DATA = either(FILE, Type(is_collection, ""), "a file, a mapping or a frame")
INDEX = Type(_is_index, "an index, or the path of one", names="index")
BUILT_IN_METHOD = Type(TEXT.accepts, "a name, as in name:key=value", names="method")
METHOD = either(BUILT_IN_METHOD, Type(callable, ""), "a name, file.py:function or a function")

_WHOLE = Type(lambda value: _is_number(value) and value % 1 == 0, "a whole number", "whole")
_ANNOTATED = {"bool": SWITCH, "int": _WHOLE, "float": NUMBER, "str": TEXT}


class Option(NamedTuple):
    """`setting` is the option's name in `Index.run`, on the command line and in an experiment, if it has one there."""

    type: Type
    help: str = ""
    metavar: str | None = None
    setting: str | None = None
    bare: str | None = None  # The command's option has this value if none follows it.
    field: str = ""
    default: Any = None


def option(default: Any, type: Type, help: str = "", metavar: str | None = None, **more: str) -> Any:
    """Declare a field. One that has help is also a setting of a run, under its own name or under `setting`."""
    return dataclasses.field(default=default, metadata={"option": Option(type, help, metavar, **more)})


def options_of(owner: type) -> dict[str, Option]:
    """Return a class's options by field. A plain field, as in a user's stage, takes its type from its annotation."""
    if "_options" in vars(owner):
        return vars(owner)["_options"]
    options = {}
    for field in filter(lambda field: field.init, dataclasses.fields(owner)):
        annotation = getattr(field.type, "__name__", str(field.type))
        declared = field.metadata.get("option") or Option(_ANNOTATED.get(annotation, ANYTHING))
        default = field.default_factory() if callable(field.default_factory) else field.default
        setting = declared.setting or (field.name if declared.help else None)
        options[field.name] = declared._replace(field=field.name, default=default, setting=setting)
    owner._options = options  # type: ignore[attr-defined]
    return options


def settle_value(value: Any) -> Any:
    """Make a list of an iterator, which a check or a first run would use up, and a plain number of NumPy's."""
    if isinstance(value, Iterator):
        return list(value)
    return value.item() if getattr(value, "ndim", None) == 0 else value


@dataclasses.dataclass(frozen=True)
class Declared:
    """Making an instance checks each field against its declared type. Values are validated nowhere else."""

    def __post_init__(self) -> None:
        for name, declared in options_of(type(self)).items():
            value = getattr(self, name)
            if value is not declared.default:
                if declared.type is not ANYTHING and not declared.type.accepts(value := settle_value(value)):
                    wanted = declared.type.description
                    raise UserError(f"{declared.setting or name} must be {wanted}, not {value!r:.80}")
                object.__setattr__(self, name, int(value) if declared.type.spelling == "whole" else value)
