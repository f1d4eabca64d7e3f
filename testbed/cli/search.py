import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import orjson

import testbed
from testbed.cli import options
from testbed.cli.display import result_lines
from testbed.cli.settings import setting_options, settings_of
from testbed.errors import UserError, notes
from testbed.pipeline.settings import SEARCH
from testbed.printing import harmless, harmless_json, print_styled

if TYPE_CHECKING:
    from testbed.api.hits import Results


def _indexes_and_query(arguments: tuple[str, ...], query_is_optional: bool) -> tuple[tuple[str, ...], str]:
    found = list(map(os.path.isdir, arguments))  # `Path` would fail on a query too long to be a file's name.
    if query_is_optional and found[-1]:
        from testbed.formats.outputs.index_files import is_index

        found[-1] = is_index(Path(arguments[-1]))  # A query may be the name of some other folder.
    if query_is_optional and (len(arguments) == 1 or found[-1]):
        return arguments, ""
    if len(arguments) == 1:
        raise UserError("give an index and then a query: testbed search INDEX 'the query'")
    if found[0] and not all(found[:-1]):
        raise UserError(
            f"there is no index at {arguments[found.index(False)]}. Put a query of several words in quotes."
        )
    return arguments[:-1], arguments[-1]


def _save(topic: str, query: str, path: str) -> None:
    from testbed.api.running import query_lines
    from testbed.formats.outputs import Output

    Output(path, "queries").write(lambda: query_lines([topic], [query]))
    notes.info(f"Wrote the query to {path}. Repeat it with `testbed run --syntax --topics {path}`.")


def _format_results(results: "Results", as_json: bool, with_query: bool, colour: bool) -> str:
    if as_json:
        return harmless_json(orjson.dumps(results.to_dict()).decode())
    lines = [f"Query: {harmless(results.query)}"] if with_query else []
    return "\n".join([*lines, *result_lines(results, colour)])


def _no_fields(context: click.Context, option: click.Parameter, fields: str | None) -> None:
    if fields is not None:
        raise UserError("search has no --fields; name a field in the query, as in title:word, or use --field-weights")


@click.command("search")
@click.argument("arguments", nargs=-1, required=True, metavar="INDEX... QUERY")
@click.option("--explain", is_flag=True, help="Break each score into terms and factors.")
@click.option("--interactive", is_flag=True, help="Mark results relevant or not, and search again.")
@click.option("--like", metavar="DOCNO", multiple=True, help="Move the query toward this document; QUERY is optional.")
@click.option("--unlike", metavar="DOCNO", multiple=True, help="Move the query away from this document.")
@click.option("--topic", metavar="ID", help="The query's topic id, for --judgments, --rerank or --exclude-self.")
@click.option("--print-query", is_flag=True, help="Print the query after any expansion.")
@click.option(
    "--save-query",
    metavar="FILE",
    callback=options.output_file,
    help="Save that query as a topic file for `run --syntax`.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON per search.")
@options.out
@click.option("--fields", hidden=True, expose_value=False, callback=_no_fields)
@setting_options(
    SEARCH.settings,
    k="How many results to show.  [default: 10]",
    syntax="Read the query in the query language.  [default: on]",
)
@options.ranks
def command(
    arguments: tuple[str, ...],
    interactive: bool,
    like: tuple[str, ...],
    unlike: tuple[str, ...],
    print_query: bool,
    save_query: str | None,
    as_json: bool,
    out: str | None,
    **typed: Any,
) -> None:
    """Search for one query.

    \b
    a AND b   a OR b   a NOT b   ( )   "a phrase"   a NEAR/5 b   a PRE/5 b   a /s b   a /p b
    title:word   retriev*   word^2.5   SYN(a b)   ATLEAST/2(a b c)
    """
    from testbed.formats.outputs import Output

    indexes, text = _indexes_and_query(arguments, interactive or bool(like))
    index, settings = testbed.open(indexes), settings_of(typed)
    with_query = print_query or not settings.keys().isdisjoint(["feedback", "judgments", "thesaurus"])

    def ask(text: str, marks: dict[str, bool]) -> "Results":
        like, unlike = ([docno for docno in marks if marks[docno] == relevant] for relevant in (True, False))
        results = index.search(text, like=like, unlike=unlike, **settings)
        if interactive and marks:
            notes.info(f"Relevant: {' '.join(like) or 'none'}. Not relevant: {' '.join(unlike) or 'none'}.")
        shown = partial(_format_results, results, as_json, with_query or bool(marks))
        if out:
            Output(out).write(lambda: shown(colour=False))
        if interactive or not out:
            print_styled(shown(colour=sys.stdout.isatty()))
        if not results.query:
            notes.warning('The query has no search words. A stop word counts when it is in "quotes".')
        return results

    save = partial(_save, settings.get("topic", "1"))
    marks = dict.fromkeys(like, True) | dict.fromkeys(unlike, False)
    if interactive:
        from testbed.cli.interactive import converse

        query = converse(text, marks, ask, save)
    else:
        query = ask(text, marks).query
    if save_query:
        save(query, save_query)
