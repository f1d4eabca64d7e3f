from pathlib import Path
from typing import Any

import click

import testbed
from testbed.cli import options
from testbed.cli.display import note_run
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import UserError
from testbed.pipeline.settings import RUN


@click.command("run")
@options.indexes
@options.topics
@click.option("--profiles", metavar="FILE", help="Run these routing profiles instead of topics.")
@options.run_out
@setting_options(RUN.settings)
@options.ranks
def command(
    indexes: tuple[str, ...], topics: str | None, profiles: str | None, out: str | None, **settings: Any
) -> None:
    """Rank documents for a batch of topics, and write a TREC run."""
    from testbed.api.planning import plan_run

    if topics is None and profiles is None and len(indexes) > 1 and Path(indexes[-1]).is_file():
        raise UserError(f"if {indexes[-1]} holds the topics, write --topics {indexes[-1]}")
    run = plan_run(testbed.open(indexes).snapshot, topics, profiles, settings_of(settings))
    note_run(out, *run.write(out))
