"""If an index was opened with `ranks`, its long calls run on all of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, wraps
from itertools import chain, islice
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar, cast

from testbed.formats.frames import is_frame
from testbed.inputs import Decorated, is_path
from testbed.reader.views import prepare_ranks

if TYPE_CHECKING:
    from testbed.machine.team import Team

T = TypeVar("T")


def start_team(ranks: int | None) -> "Team | None":
    if ranks is None:
        return None
    from testbed.machine.team import team_for

    return team_for(ranks)


def _call_by_name(name: str, /, *given: Any, **keywords: Any) -> Any:
    return resolve_name(name)(*given, **keywords)


class _CallByName(partial[Any]):
    """A decorated function cannot be pickled, because its name belongs to its wrapper. A worker calls that instead."""

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_call_by_name, f"{self.func.__module__}:{self.func.__qualname__}")


def on_ranks(function: Decorated) -> Decorated:
    """Decorate a function or a method whose first argument may be an `Index`. With any other, it runs as it is."""

    @wraps(function)
    def call(*given: Any, **keywords: Any) -> Any:
        index: Any = given[0] if given else keywords.get("index")
        if (team := getattr(index, "_team", None)) is None:
            return function(*given, **keywords)
        index.snapshot.check_files()
        return team.call(partial(prepare_ranks, index._views), _CallByName(function), *given, **keywords)

    return cast(Decorated, call)


def call_on(team: "Team | None", function: Callable[..., T], *given: Any) -> T:
    """Call a function that needs no open index, on the team if there is one."""
    return team.call(partial(prepare_ranks, None), function, *given) if team else function(*given)


@contextmanager
def new_team(ranks: int | None) -> Iterator["Team | None"]:
    """Start a team that is ended at once if the block fails, since a notebook would keep it in the traceback."""
    team = start_team(ranks)
    try:
        yield team
    except BaseException:
        if team:
            team.close()
        raise


def share_documents(team: "Team | None", sources: Any) -> Any:
    """Every rank can open a path, but a program's own documents must be dealt out as they come."""
    is_stream = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping) and not is_frame(sources)
    if not team or not is_stream:
        return sources
    from testbed.machine.dealing import Dealt

    first = list(islice(rest := iter(sources), 1))
    return Dealt(chain(first, rest)) if first and not is_path(first[0]) else [*first, *rest]
