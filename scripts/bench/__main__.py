"""The benchmark's command line."""

import logging
import sys
from collections.abc import Callable, Collection
from pathlib import Path

import click

from scripts.bench import corpora, engines, sections, workloads
from scripts.bench.bench import Bench, Settings
from scripts.bench.report import Report
from testbed.errors import notes


def names_option(flag: str, name: str, known: Collection[str], default: Collection[str], purpose: str) -> Callable:
    """An option that takes some of the known names, with commas between, and gives them in the known order."""

    def parse(context: click.Context, parameter: click.Parameter, value: str) -> tuple[str, ...]:
        chosen = set(filter(None, value.split(",")))
        if unknown := chosen.difference(known):
            raise click.BadParameter(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
        return tuple(each for each in known if each in chosen)

    description = f"{purpose}: {', '.join(known)}."
    return click.option(flag, name, default=",".join(default), callback=parse, show_default=True, help=description)


@click.command()
@click.option(
    "--shared",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder with collections/ and tools/grow_corpus.py.",
)
@click.option(
    "--work",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where corpora, indexes and results are kept from run to run.",
)
@names_option("--corpus", "corpus_names", corpora.MAKERS, ("large", "wikipedia", "small"), "Corpora")
@names_option("--only", "section_names", sections.NAMES, sections.NAMES, "Sections")
@names_option("--engines", "engine_names", engines.NAMES, engines.NAMES, "Engines")
@names_option("--rebuild", "rebuild", engines.NAMES, (), "Engines whose kept index is to be built again")
@click.option("--held-out", is_flag=True, help="Use the queries that are kept apart from tuning.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True, help="Timed passes of each batch.")
def main(
    shared: Path,
    work: Path,
    corpus_names: tuple[str, ...],
    section_names: tuple[str, ...],
    engine_names: tuple[str, ...],
    rebuild: tuple[str, ...],
    held_out: bool,
    repeats: int,
) -> None:
    """Time the test-bed beside its peers, and print the tables as Markdown."""
    for name in engine_names:
        try:
            engines.load(name)
        except ModuleNotFoundError as error:
            raise click.ClickException(f"{error}: install the extra [bench], or pass --engines testbed") from None
    notes.setLevel(logging.ERROR)  # each pass would name the topics that match nothing
    work.mkdir(parents=True, exist_ok=True)
    selection = workloads.HELD_OUT if held_out else workloads.USUAL
    settings = Settings(shared, work, engine_names, rebuild, selection, repeats)
    report = Report(settings)
    for corpus in corpus_names:
        bench = Bench(corpus, settings)
        report.add_corpus(bench)
        for section in map(sections.load, section_names):
            if rows := [row for row in section.rows(bench) if row.figures]:
                report.add_table(bench, section, rows)
    if report.path.exists():
        print(f"The figures are also in {report.path}", file=sys.stderr)


if __name__ == "__main__":
    main()
