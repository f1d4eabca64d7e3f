"""The `testbed` command finds its subcommand, and turns failure into one message."""

import logging
import os
import stat
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from testbed.errors import RankCrashError, UserError, notes
from testbed.inputs import job
from testbed.machine.membership import can_meet, is_slurm_task, launched_as, leave_job
from testbed.machine.standard_streams import take_over_streams
from testbed.printing import guard_standard_streams
from testbed.version import __version__

if TYPE_CHECKING:
    from testbed.machine.collectives import World

# Each command is `command` in the module of its name, imported only when asked for.
COMMANDS = """
    index embed add delete compact check stats export run features search show route cluster
    fuse eval compare sweep experiment scale doctor demo
""".split()
_WITHOUT_RANKS = {"eval", "compare", "fuse"}  # These read no index, so more ranks cannot help them.
_LOOK_UPS = {"stats", "show"}  # These are quick on one rank and write no file, so separate tasks may each do them.


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return import_module(f"testbed.cli.{name}").command if name in COMMANDS else None

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        names = [argument for argument in arguments if argument in COMMANDS]
        try:
            return super().parse_args(context, arguments)
        except click.NoSuchOption as error:
            if not names:
                raise
            raise UserError(f"put {error.option_name} after the name of the command, {names[0]}") from None

    def invoke(self, context: click.Context) -> Any:
        if launched_as().rank == 0:
            take_over_streams()
        with job():  # Everything that the command reads is an input of everything that it writes.
            result = super().invoke(context)
        if sys.stdout:
            sys.stdout.flush()  # At the exit, a failure could no longer be explained.
        return result


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="cm5-testbed")
def testbed() -> None:
    """An information retrieval test-bed that computes its weights at run time, on any number of MPI processes."""


def _fall_silent() -> None:
    notes.disabled = True
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _act_as_one(ranks: "World") -> None:
    """The ranks of a job share one command's work, and only the first prints."""
    first = ranks.on_root(lambda: sys.argv[1:])
    with ranks.local_section():
        if sys.argv[1:] != first:
            raise UserError("the ranks were given different commands. For independent tasks, use srun and add -n 1.")
    if ranks.rank:
        _fall_silent()


def _share_out_printing() -> None:
    """A command prints once for each job. Tasks that srun starts are separate jobs until they meet through MPI."""
    rank, size, _, by_srun = launched_as()
    if size == 1:
        return
    needs_ranks = not _WITHOUT_RANKS.intersection(sys.argv[1:2])
    # A shell that srun started can meet the others only once, and a look-up must not use that up.
    is_apart = bool(_LOOK_UPS.intersection(sys.argv[1:2])) and (not can_meet() or (by_srun and not is_slurm_task()))
    if is_apart:
        notes.info(f"Task {rank} of {size} answers by itself.")
    if is_apart or (by_srun and not needs_ranks):
        leave_job()
        return
    from testbed.machine.world import after_joining

    after_joining.append(_act_as_one)
    has_own_file = stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    if rank and not by_srun and (can_meet() if needs_ranks else not has_own_file):
        _fall_silent()


def _run() -> tuple[int, str]:
    """Return the exit status and what to say."""
    try:
        return testbed(prog_name="testbed", standalone_mode=False) or 0, ""
    except SystemExit as stop:  # Click exits if the reader of standard output has gone, and other ranks must not wait.
        return int(bool(stop.code)), ""
    except click.exceptions.NoArgsIsHelpError as error:
        return 2, error.format_message()
    except click.ClickException as error:
        return 2, f"testbed: {error.format_message()} (see --help)"
    except click.Abort:
        return 130, "testbed: interrupted"
    except UserError as error:
        return 1, f"testbed: {error}"
    except OSError as error:
        return 1, f"testbed: {error.filename}: {error.strerror}" if error.filename else f"testbed: {error}"
    except MemoryError:
        return 1, "testbed: out of memory. Lower --memory or -k, or use more machines."
    except Exception as error:
        shared = isinstance(error, RankCrashError)
        return 1, f"testbed: {error}" if shared else f"testbed: crashed:\n{traceback.format_exc().rstrip()}"


def main() -> None:
    guard_standard_streams()
    notes.addHandler(logging.StreamHandler())
    notes.setLevel(logging.INFO)
    _share_out_printing()
    status, message = _run()

    def tell() -> None:
        if message:
            print(message, file=sys.stderr, flush=True)

    report = tell if status else None
    rank, size, *_ = launched_as()
    if size > 1:
        from testbed.machine.world import conclude

        # A launcher kills the job at the first failed exit, so only the rank that has spoken may fail.
        status *= conclude(report, status) or (rank == 0 and not report)
    elif report:
        report()
    if report and sys.stdout:
        with suppress(OSError):
            sys.stdout.flush()
        _fall_silent()  # What could not be written would be tried again at the exit.
    sys.exit(status)
