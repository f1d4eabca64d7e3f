"""The command that takes in new results, rewrites the tables and redraws the chart."""

from pathlib import Path

import click

from scripts.bench.process import ROOT
from scripts.bench.publish import chart, figures, tables


@click.command()
@click.argument("results", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--machine", help="What the page calls the machine of those results, such as 'Zen 5'.")
@click.option(
    "--docs", type=click.Path(exists=True, path_type=Path), default=ROOT / "docs", help="The manual's folder."
)
def main(results: tuple[Path, ...], machine: str | None, docs: Path) -> None:
    """Add the benchmark's RESULTS files to benchmarks.jsonl, later ones last, and make the tables and chart from it."""
    if results and not machine:
        raise click.UsageError("name the machine of these results with --machine")
    store, page = docs / "benchmarks.jsonl", docs / "benchmarks.md"
    published = figures.read(store)
    for path in results:
        published = figures.merge(published, path, machine)
    figures.write(store, published)
    page.write_text(tables.fill(page.read_text(), published))
    chart.draw(published, docs / "images" / "speed.png")


if __name__ == "__main__":
    main()
