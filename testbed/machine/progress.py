"""A progress bar for the first rank, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from testbed.machine.launcher import launched_as


@contextmanager
def progress(title: str, unit: str) -> Iterator[Callable[[float, float], None]]:
    """Yields `show(done, total)`; a total of zero is unknown."""
    if not sys.stderr.isatty() or launched_as()[0]:
        yield lambda done, total: None
        return
    from tqdm import tqdm

    terminal = sys.__stderr__  # The bar needs its control characters.
    with tqdm(desc=title, unit=unit, unit_scale=unit == "B", leave=False, delay=0.5, file=terminal) as bar:

        def show(done: float, total: float) -> None:
            bar.total = total or None
            bar.update(done - bar.n)

        yield show
