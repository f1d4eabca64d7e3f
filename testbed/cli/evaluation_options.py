"""The commands that score runs share these options."""

import click

from testbed.cli import options


def _run_and_depth(context: click.Context, option: click.Parameter, written: str | None) -> tuple[str, int] | None:
    if written is None:
        return None
    run, _, depth = written.rpartition(":")
    if not run or not depth.isdecimal():
        raise click.BadParameter("write RUN:DEPTH, as in runs/first.txt:10")
    return run, int(depth)


def _table_file(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    from testbed.experiments.table_formats import format_of

    format_of(path, None)  # A wrong name is refused before the work.
    return options.output_file(context, option, path)


grading = options.together(
    click.option(
        "-l",
        "--level",
        type=click.IntRange(min=0),
        default=1,
        metavar="N",
        help="The lowest relevant grade.  [default: 1]",
    ),
    click.option(
        "--best-grade",
        type=click.Choice(["highest", "lowest"]),
        help="Which positive grade is best. Cranfield's qrels need lowest.  [default: highest]",
    ),
)
judging = options.together(
    grading,
    click.option(
        "-M", "--depth", type=click.IntRange(min=1), metavar="N", help="Count only each topic's first N results."
    ),
    click.option("-J", "--judged-only", is_flag=True, help="Take unjudged documents out of the run."),
    click.option(
        "--residual",
        metavar="RUN:DEPTH",
        callback=_run_and_depth,
        help="Remove this run's top DEPTH documents from the qrels and from the run that is scored.",
    ),
    click.option(
        "-N",
        "--collection-size",
        type=click.IntRange(min=1),
        metavar="N",
        help="The number of documents, for fallout.  [default: from RUN.json]",
    ),
)
table_format = click.option(
    "--format", type=click.Choice(["text", "csv", "latex", "markdown"]), help="The table's format.  [default: text]"
)
table = options.together(
    table_format, options.out_option("FILE", "Write the table here; .csv, .tex or .md sets its format.", _table_file)
)
