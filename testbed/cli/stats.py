from typing import Any

import click
import orjson

import testbed
from testbed.cli import options
from testbed.printing import harmless_json


@click.command("stats")
@click.argument("index")
@click.argument("terms", nargs=-1, metavar="[TERM]...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.analysis
@options.ranks
def command(index: str, terms: tuple[str, ...], as_json: bool, **analysis: Any) -> None:
    """Show an index's size and values, and the cf, df and maximum tf of words or phrases."""
    stats = (opened := testbed.open(index)).stats(terms, **analysis)
    if as_json:
        print(harmless_json(orjson.dumps(stats, option=orjson.OPT_INDENT_2).decode()))
        return
    if "embedding" in stats:
        stats["embedding"] = str(opened.snapshot.embedding)
    counts, values = stats.pop("terms"), stats.pop("values")
    stats |= {
        "fields": ", ".join(stats["fields"]),
        **{name: round(stats[name], 1) for name in ("words", "mean_length")},
    }
    for name, value in stats.items():
        print(f"{name:<12} {value if isinstance(value, str) else format(value, ',')}")
    if values:
        width = max(map(len, ["value", *values]))
        print(f"\n{'value':<{width}} {'documents':>13}")
        for name, count in values.items():
            print(f"{name:<{width}} {count:>13,}")
    if counts:
        width = max(map(len, ["term", *counts]))
        print(f"\n{'term':<{width}} {'cf':>13} {'df':>13} {'max_tf':>9}")
        for term, row in counts.items():
            print(f"{term:<{width}} {round(row['cf'], 3):>13,} {row['df']:>13,} {round(row['max_tf'], 3):>9,}")
