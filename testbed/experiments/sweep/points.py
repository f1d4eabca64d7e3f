"""A point of a grid becomes the keywords of `Index.run`. Its names are looked up in the stages' declarations."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from testbed.errors import UserError
from testbed.experiments.shared_stages import key_of
from testbed.experiments.sweep.grid import GridPoint
from testbed.methods import convert_values, defaults_of, parse_method, parse_pairs, recorded_name
from testbed.models.registry import find_model
from testbed.pipeline.function_options import find_function
from testbed.pipeline.option import Option, options_of
from testbed.pipeline.settings import DEFAULTS, SETTINGS, USUAL, build_pipeline
from testbed.pipeline.spelling import PLACES, as_list, make_stage, with_option
from testbed.pipeline.stage import stage_name
from testbed.pipeline.stages.rescore import is_model
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.value_options import default_values, value_sources

_Keywords = dict[str, Any]
_METHODS = [name for name, declared in SETTINGS.items() if declared.type.names == "method"]
_USUAL_OPTIONS = {
    declared.setting: (stage_name(owner.__name__), declared)
    for owner in USUAL
    for declared in options_of(owner).values()
    if declared.setting
}
_BY_NAME: dict[str, Callable[[Any], _Keywords]] = {"values": value_sources, "missing": default_values}


class _Slot(NamedTuple):
    """A slot is one option of one stage, which is either set by a keyword or listed under `stage` or `stages`."""

    stage_names: tuple[str, ...]  # The second Retrieve in a list is both retrieve and retrieve2.
    option: Option
    value: Any
    is_listed: bool
    change: Callable[[Any], _Keywords]  # It returns the keywords that give the option another value.

    @property
    def is_method(self) -> bool:
        return self.option.type.names == "method" and self.value not in (None, False, "", "none")

    def is_called(self, name: str) -> bool:
        return name in (self.option.field, self.option.setting)


def _slots_in(stage: Any, change: Callable[[Any], _Keywords], seen: Counter[str]) -> Iterator[_Slot]:
    """Yield the options of a listed stage, in any spelling, and those of the stages in its branches."""
    made = make_stage(stage, PLACES)
    seen[name := stage_name(made)] += 1
    names = name, f"{name}{seen[name]}"
    for field, declared in options_of(type(made)).items():
        own = partial(lambda field, value: change(with_option(stage, field, value)), field)
        yield _Slot(names, declared, getattr(made, field), True, own)
        if field == "branches":
            yield from _slots_in_list(getattr(made, field), own, seen)


def _slots_in_list(items: Any, change: Callable[[Any], _Keywords], seen: Counter[str]) -> Iterator[_Slot]:
    for at, item in enumerate(items):
        own = partial(lambda at, value: change([*items[:at], value, *items[at + 1 :]]), at)
        yield from (_slots_in_list if isinstance(item, list | tuple) else _slots_in)(item, own, seen)


def _slots(keywords: _Keywords, settings: _Keywords) -> list[_Slot]:
    """A keyword that is given beside a list of stages replaces their option, so it is the one to vary."""
    slots, is_list = [], keywords.get("stages") is not None
    for name, (stage, declared) in _USUAL_OPTIONS.items():
        if (value := keywords.get(name)) is not None or not is_list:
            value = settings.get(name) if value is None else value
            slots.append(_Slot((stage,), declared, value, False, partial(dict.fromkeys, [name])))
    replaced, seen = {slot.option for slot in slots if is_list}, Counter[str]()
    for key in ("stages", "stage"):
        found = _slots_in_list(as_list(keywords.get(key)), partial(dict.fromkeys, [key]), seen)
        slots += [slot for slot in found if key == "stage" or not any(slot.option is other for other in replaced)]
    return slots


def _has_parameter(slot: _Slot, parameter: str) -> bool:
    """Only a model or a user's function can be asked. Other methods refuse a wrong parameter when they are given it."""
    if slot.option.field == "model":
        return parameter in find_model(slot.value).parameters
    function, _ = find_function(slot.value, "--grid")
    return bool(function) and parameter in defaults_of(function)


def _of_stage(slots: list[_Slot], written: str) -> list[_Slot]:
    name = stage_name(written)
    return [slot for slot in slots if name in slot.stage_names]


def _find_options(slots: list[_Slot], target: str, key: str) -> list[_Slot]:
    """Return the slots that `stage.option` names. A key that is written in the stage's method is varied there."""
    own = _of_stage(slots, target)
    written = (parse_method(slot.value, "--grid").values for slot in own if slot.is_method and type(slot.value) is str)
    return [] if any(key in values for values in written) else [slot for slot in own if slot.is_called(key)]


def _find_methods(slots: list[_Slot], target: str, key: str) -> list[_Slot]:
    """Return the slots whose parameter `method.key` is. A stage's name stands for the first of its methods."""
    found = [slot for slot in slots if slot.is_called(target) and (slot.is_method or target == "field_weights")]
    if not found:
        own = [slot for slot in reversed(_of_stage(slots, target)) if slot.is_method]
        found = list({slot.stage_names: slot for slot in own}.values())
    return found if len(found) < 2 else [slot for slot in found if _has_parameter(slot, key)] or found


def _owner_of(slots: list[_Slot], key: str) -> str:
    """Return what a bare name belongs to. The model has the first claim, and then the user's own stages and methods."""
    models = [slot for slot in slots if slot.option.field == "model" and slot.is_method]
    methods = {slot.option.setting or slot.stage_names[0]: slot for slot in slots if slot.is_method}
    owners = {slot.stage_names[0] for slot in slots if slot.is_listed and slot.option.field == key}
    if (not owners and methods.keys() <= {"model"}) or any(_has_parameter(slot, key) for slot in models):
        return "model"
    owners |= {name for name, slot in methods.items() if _has_parameter(slot, key)}
    if len(owners) > 1:
        raise UserError(f"--grid {key}: say whose it is, as {' or '.join(f'{name}.{key}' for name in sorted(owners))}")
    return next(iter(owners or [name for name in ("feedback", "rescore", "fuse") if name in methods]), "model")


def _with_parameter(option: Option, method: Any, key: str, value: Any) -> Any:
    """Return a method, in the spelling that it had, with another value for one parameter."""
    if option.field == "field_weights":
        return {**(parse_pairs(method, "--field-weights") if isinstance(method, str) else method or {}), key: value}
    if isinstance(method, Retrieve):
        return replace(method, model=_with_parameter(options_of(Retrieve)["model"], method.model, key, value))
    if not callable(method):
        parsed = parse_method(option.default if method is True else method, "--grid")
        return str(parsed._replace(values=parsed.values | {key: str(value)}))
    if option.field == "model" or (option.field == "scorer" and is_model(method)):
        return find_model(method).using(**{key: value})
    counts = {"docs": 0} if option.setting == "feedback" else {}  # The stage reads this, if the function does not.
    return partial(method, **convert_values({key: value}, counts | defaults_of(method), recorded_name(method)))


def _vary(name: str, value: Any, keywords: _Keywords, settings: _Keywords) -> _Keywords:
    slots, (target, _, key) = _slots(keywords, settings), name.rpartition(".")
    if target in _BY_NAME:
        return keywords | {target: _BY_NAME[target](keywords.get(target)) | {key: value}}
    target = target or _owner_of(slots, key)
    options = _find_options(slots, target, key)
    if not (found := options or _find_methods(slots, target, key)):
        if any(slot.is_listed for slot in _of_stage(slots, target)):
            known = ", ".join(slot.option.field for slot in _of_stage(slots, target))
            raise UserError(f"--grid {name}: {target} has no option {key!r}; it has {known}")
        raise UserError(
            f"--grid {name}: name a method for it to vary, with one of --{', --'.join(_METHODS)} or --stage"
        )
    for number, at in enumerate(sorted(map([*map(id, slots)].index, map(id, found)))):
        slot = (_slots(keywords, settings) if number else slots)[at]  # Each change starts from the one before.
        keywords = keywords | slot.change(value if options else _with_parameter(slot.option, slot.value, key, value))
    return keywords


def options_at_each(points: Iterable[GridPoint], options: Mapping[str, Any]) -> Iterator[_Keywords]:
    """Yield the keywords at each point. A name is a setting, `stage.option`, `method.parameter` or a bare parameter."""
    known: dict[str, _Keywords] = {}
    for point in points:
        # None would leave a method to the other settings: with judgments, the feedback would be Rocchio's.
        given = {name: point[name] for name in point if name in SETTINGS}
        given |= {name: "none" for name in _METHODS if point.get(name, "") is None and DEFAULTS[name] is None}
        keywords = {**options, **given}
        if names := [name for name in point if name not in SETTINGS]:
            if (key := key_of(given)) not in known:
                known[key] = build_pipeline(keywords).settings
            if any("." in name for name in names):  # A stage's method is chosen before its parameters are.
                slots = _slots(keywords, known[key])
                names.sort(key=lambda name: not _find_options(slots, *name.rpartition(".")[::2]))
            for name in names:
                keywords = _vary(name, point[name], keywords, known[key])
        yield keywords


def options_at(point: GridPoint, options: Mapping[str, Any]) -> _Keywords:
    return next(options_at_each([point], options))
