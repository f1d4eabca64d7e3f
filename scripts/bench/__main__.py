"""The benchmark's command line."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import click

import testbed
from scripts.bench import corpora, engines, own_corpus, sections
from scripts.bench.bench import Bench, Settings, SkippedError
from scripts.bench.engines.base import UnavailableError
from scripts.bench.report import Report
from scripts.bench.workloads import HELD_OUT, USUAL, OwnWorkloads, Workloads

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)
USUAL_CORPORA = ("large", "wikipedia", "small")
USUAL_SIZE = "100M"


def names_option(flag: str, name: str, known: Collection[str], default: Collection[str], purpose: str) -> Callable:
    """Make an option that takes some of the known names, with commas between, and gives them in the known order."""

    def parse(context: click.Context, parameter: click.Parameter, value: str) -> tuple[str, ...]:
        chosen = set(known if value == "all" else filter(None, value.split(",")))
        if unknown := chosen.difference(known):
            raise click.BadParameter(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
        return tuple(each for each in known if each in chosen)

    description = f"{purpose}: {', '.join(known)}."
    if default:
        description += f"  [default: {'all' if default == known else ', '.join(default)}]"
    return click.option(flag, name, default=",".join(default), callback=parse, help=description)


@click.command()
@click.option("--work", required=True, type=FOLDER, help="Where corpora, indexes and results are kept between runs.")
@click.option("--synthetic", metavar="SIZE", help=f"The size of the made-up collection.  [default: {USUAL_SIZE}]")
@click.option("--source", "sources", type=EXISTING, multiple=True, help="Your own documents, in its place.")
@click.option("--topics", type=EXISTING, help="Your own topics.  [default: queries cut from the documents]")
@click.option("--fields", help="The fields of those topics to search for.  [default: the title]")
@click.option("--encoding", default="utf-8", show_default=True, help="The encoding of your documents and topics.")
@click.option(
    "--shared", type=FOLDER, help="A folder with collections/ and tools/: use its corpora and TREC's queries."
)
@names_option("--corpus", "corpus_names", corpora.MAKERS, (), "Its corpora (by default the first three)")
@click.option("--held-out", is_flag=True, help="Use the TREC queries that are kept apart from tuning.")
@names_option("--only", "section_names", sections.NAMES, sections.USUAL, "`all`, or some sections")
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
    synthetic: str | None,
    shared: Path | None,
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
    if (corpus_names or held_out) and not shared:
        raise click.UsageError("--corpus and --held-out need --shared FOLDER, which is SHARED=FOLDER for make")
    if synthetic and (sources or shared):
        raise click.UsageError("--synthetic makes its own collection, so it does not go with --source or --shared")
    if topics and not (sources or shared):
        raise click.UsageError("--topics would find nothing in the synthetic collection; name documents with --source")
    workloads: Workloads | None = None
    if topics:
        workloads = OwnWorkloads(topics, fields, encoding)
    elif shared:
        workloads = Workloads(shared, HELD_OUT if held_out else USUAL)
    work.mkdir(parents=True, exist_ok=True)
    skipped = dict(_unavailable(engine_names, work))
    settings = Settings(work, tuple(name for name in engine_names if name not in skipped), rebuild, workloads, repeats)
    report = Report(settings, skipped)

    def chosen_corpora() -> Iterator[corpora.Corpus]:
        if not (sources or shared):
            yield corpora.synthesize(synthetic or USUAL_SIZE, work)
        if sources:
            yield own_corpus.convert(sources, encoding, work)
        if shared:
            for name in corpus_names or (() if sources else USUAL_CORPORA):
                yield corpora.make(name, shared, work)

    for corpus in chosen_corpora():
        with Bench(corpus, settings) as bench:
            report.add_corpus(bench)
            for section in map(sections.load, section_names):
                try:
                    rows = [row for row in section.rows(bench) if row.figures]
                    bench.require(rows, "an engine that is not in this run")
                except SkippedError as error:
                    report.add_skip(section, str(error))
                else:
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
            yield name, f"{error.name} is not installed; it comes with the extra [bench]"
        except UnavailableError as error:
            yield name, str(error)


if __name__ == "__main__":
    main()
