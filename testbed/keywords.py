"""A mistyped keyword of a public function is a `UserError` that suggests the right one."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable
from functools import cache, wraps
from typing import Any, cast

from testbed.errors import UserError
from testbed.inputs import Decorated


def suggest(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, 1)
    if close:
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(known)}." if known else "it takes none."


@cache
def keywords_of(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    named = (one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY))
    return tuple(name for name in named if name != "self")


def check_keywords(function: Callable[..., Any], given: Iterable[str], more: Collection[str], advice: str = "") -> None:
    """Refuse a keyword that is neither the function's own nor among the `more` that it passes on."""
    for name in given:
        if name not in more and name not in keywords_of(function):
            caller = function.__qualname__.removesuffix(".__init__").removesuffix(".__call__")
            known = dict.fromkeys([*keywords_of(function), *more])
            raise UserError(f"{caller} has no keyword {name!r}; {suggest(name, known)} {advice}".rstrip())


def checks_keywords(function: Decorated) -> Decorated:
    """Check the keywords of each call of a function, or of a class's constructor and public methods.

    A function that takes `**keywords` calls `check_keywords` itself.
    """
    if inspect.isclass(function):
        for name, member in list(vars(function).items()):
            if inspect.isfunction(member) and (not name.startswith("_") or name in ("__init__", "__call__")):
                setattr(function, name, checks_keywords(member))
        return function
    if inspect.unwrap(function).__code__.co_flags & inspect.CO_VARKEYWORDS:
        return function

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if keywords:
            check_keywords(function, keywords, ())
        return function(*arguments, **keywords)

    return cast(Decorated, call)
