"""The first rank shows a progress bar, on a terminal or in a notebook. Work that is soon over shows none."""

import html
import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

from testbed.machine.membership import launched_as

_DELAY, _INTERVAL = 0.5, 0.1  # A bar appears after the first of these many seconds, and changes after the second.


class _TerminalBar:
    def __init__(self, done: float, **style: Any) -> None:
        from tqdm import tqdm

        # The bar needs its control characters, which a command's own standard error would replace.
        self._bar = tqdm(initial=done, leave=False, mininterval=0, file=sys.__stderr__, **style)

    def show(self, done: float, total: float) -> None:
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        self._bar.close()


class _NotebookBar:
    """It is one HTML output that is updated in place, so it needs no widgets."""

    def __init__(self, started: float, desc: str, **style: Any) -> None:
        from IPython.display import display

        self._started, self._title, self._style = started, desc, style
        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, done: float, total: float) -> None:
        from tqdm import tqdm

        figures = tqdm.format_meter(done, total or None, monotonic() - self._started, ncols=0, **self._style)
        share = f' value="{done}" max="{total}"' if total else ""
        page = f"{html.escape(self._title)} <progress{share}></progress> {html.escape(figures)}"
        self._output.update({"text/plain": f"{self._title}: {figures}", "text/html": page}, raw=True)

    def close(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class progress:
    """`with progress(title, unit) as show` gives `show(done, total)`. A total of zero is unknown."""

    _bar: _TerminalBar | _NotebookBar | None = None

    def __init__(self, title: str, unit: str) -> None:
        self._title, self._unit = title, unit

    def __enter__(self) -> Callable[[float, float], None]:
        self._started = monotonic()
        self._due = self._started + _DELAY
        return self._show

    def _show(self, done: float, total: float) -> None:
        if (now := monotonic()) < self._due:
            return
        self._due = now + _INTERVAL
        self._bar = self._bar or self._open(done, total)
        if self._bar:
            self._bar.show(done, total)

    def _open(self, done: float, total: float) -> _TerminalBar | _NotebookBar | None:
        style: dict[str, Any] = {"desc": self._title, "unit": self._unit, "unit_scale": self._unit == "B"}
        if launched_as().rank:
            return None
        if _is_notebook():
            return _NotebookBar(self._started, **style)
        return _TerminalBar(done, total=total or None, **style) if sys.stderr and sys.stderr.isatty() else None

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.close()
