"""The `testbed` command: finds the subcommand, and turns failure into one message."""

import logging
import os
import sys
import traceback
from functools import partial
from importlib import import_module

import click

from testbed.errors import RankCrashError, UserError, notes
from testbed.inputs import job
from testbed.machine.launcher import launched_as
from testbed.version import __version__

# Each command is `command` in the module of its name, imported only when asked for.
COMMANDS = """
    index add delete compact check stats export run search show route cluster
    eval compare sweep experiment scale doctor
""".split()


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return import_module(f"testbed.cli.{name}").command if name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="cm5-testbed")
def testbed() -> None:
    """An information retrieval test-bed that computes its weights at run time, on any number of MPI ranks."""


def _speak_once(first_rank: bool) -> None:
    """Every rank runs the same command; only the first one prints."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: first_rank)
    notes.addHandler(handler)
    notes.setLevel(logging.INFO)
    if not first_rank:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]


def _run() -> tuple[int, str]:
    """The exit status, and what to say."""
    try:
        with job():
            return testbed(prog_name="testbed", standalone_mode=False) or 0, ""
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
    rank, size = launched_as()
    _speak_once(rank == 0)
    status, message = _run()
    report = partial(print, message, file=sys.stderr, flush=True) if message else None
    if size > 1:
        from testbed.machine.world import conclude

        # A launcher kills the job at the first failed exit, so only the rank that has spoken may fail.
        status *= conclude(report) or (rank == 0 and not message)
    elif report:
        report()
    sys.exit(status)
