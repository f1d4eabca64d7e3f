"""A progress bar for the first rank, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from testbed.machine.launcher import launched_as


@contextmanager
def progress(title: str, total: float, unit: str) -> Iterator[Callable[[float], object]]:
    """Yields the function that advances the bar."""
    if launched_as()[0] or not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit=unit, unit_scale=True, leave=False, delay=0.5) as bar:
        yield bar.update
