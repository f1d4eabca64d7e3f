"""The benchmark's command line."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import click

import testbed
from scripts.bench import corpora, engines, own_corpus, sections
from scripts.bench.bench import Bench, Settings
from scripts.bench.engines.base import UnavailableError
from scripts.bench.report import Report
from scripts.bench.workloads import HELD_OUT, USUAL, OwnWorkloads, Workloads

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)
USUAL_CORPORA = ("large", "wikipedia", "small")


def names_option(flag: str, name: str, known: Collection[str], default: Collection[str], purpose: str) -> Callable:
    """Make an option that takes some of the known names, with commas between, and gives them in the known order."""

    def parse(context: click.Context, parameter: click.Parameter, value: str) -> tuple[str, ...]:
        chosen = set(filter(None, value.split(",")))
        if unknown := chosen.difference(known):
            raise click.BadParameter(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
        return tuple(each for each in known if each in chosen)

    description = f"{purpose}: {', '.join(known)}.{'  [default: all]' if default == known else ''}"
    return click.option(flag, name, default=",".join(default), callback=parse, help=description)


@click.command()
@click.option("--work", required=True, type=FOLDER, help="Where corpora, indexes and results are kept between runs.")
@click.option("--shared", type=FOLDER, default="../shared", help="The folder with collections/ and tools/.")
@names_option("--corpus", "corpus_names", corpora.MAKERS, (), f"Corpora (by default {', '.join(USUAL_CORPORA)})")
@click.option("--source", "sources", type=EXISTING, multiple=True, help="Your own documents, in place of the corpora.")
@click.option("--topics", type=EXISTING, help="Your own topics, in place of TREC's.")
@click.option("--fields", help="The fields of those topics to search for.  [default: the title]")
@click.option("--encoding", default="utf-8", show_default=True, help="The encoding of your documents and topics.")
@click.option("--held-out", is_flag=True, help="Use the TREC queries that are kept apart from tuning.")
@names_option("--only", "section_names", sections.NAMES, sections.NAMES, "Sections")
@names_option("--engines", "engine_names", engines.NAMES, engines.NAMES, "Engines")
@names_option("--rebuild", "rebuild", engines.NAMES, (), "Engines whose kept index is to be built again")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True, help="Timed passes of each batch.")
def main(**options: Any) -> None:
    """Time the test-bed beside its peers, and print the tables as Markdown."""
    logging.getLogger("testbed").setLevel(logging.ERROR)  # Each pass would name the topics that match nothing.
    try:
        _run(**options)
    except testbed.UserError as error:
        raise click.ClickException(str(error)) from None


def _run(
    work: Path,
    shared: Path,
    corpus_names: tuple[str, ...],
    sources: tuple[Path, ...],
    topics: Path | None,
    fields: str | None,
    encoding: str,
    held_out: bool,
    section_names: tuple[str, ...],
    engine_names: tuple[str, ...],
    rebuild: tuple[str, ...],
    repeats: int,
) -> None:
    if topics and held_out:
        raise click.UsageError("--held-out chooses among TREC's queries, so it does not go with --topics")
    if fields and not topics:
        raise click.UsageError("--fields chooses among the fields of --topics, which is not given")
    workloads = OwnWorkloads(topics, fields, encoding) if topics else Workloads(shared, HELD_OUT if held_out else USUAL)
    work.mkdir(parents=True, exist_ok=True)
    skipped = dict(_unavailable(engine_names, work))
    settings = Settings(work, tuple(name for name in engine_names if name not in skipped), rebuild, workloads, repeats)
    report = Report(settings, skipped)

    def chosen_corpora() -> Iterator[corpora.Corpus]:
        if sources:
            yield own_corpus.convert(sources, encoding, work)
        for name in corpus_names or (() if sources else USUAL_CORPORA):
            yield corpora.make(name, shared, work)

    for corpus in chosen_corpora():
        with Bench(corpus, settings) as bench:
            report.add_corpus(bench)
            for section in map(sections.load, section_names):
                if rows := [row for row in section.rows(bench) if row.figures]:
                    report.add_table(corpus.name, section, rows)
    report.add_summary()
    if report.path.exists():
        print(f"The figures are also in {report.path}", file=sys.stderr)


def _unavailable(names: tuple[str, ...], work: Path) -> Iterator[tuple[str, str]]:
    """Prepare the engines, and give the name of each that cannot run here, with the reason."""
    for name in names:
        try:
            engines.load(name).prepare(work)
        except ModuleNotFoundError as error:
            raise click.ClickException(f"{error}: install the extra [bench], or pass --engines testbed") from None
        except UnavailableError as error:
            yield name, str(error)


if __name__ == "__main__":
    main()
