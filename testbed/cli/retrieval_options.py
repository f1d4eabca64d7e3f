"""The options that say how to retrieve. Each is the keyword of the same name of `Index.run`."""

from typing import Any

import click

from testbed.cli import options
from testbed.errors import UserError


def _flag(name: str, help: str) -> options.Decorator:
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


retrieval = options.together(
    click.option(
        "--stop",
        metavar="LIST|FILE",
        help="fr, lucene, none, a file or word,word.  [default: by language]",
    ),
    _flag("numbers", "Whether numbers are search words.  [default: they are]"),
    options.analysis,
    click.option("--model", metavar="NAME:KEY=VALUE", help="A built-in model or file.py:function.  [default: bm25]"),
    _flag("phrases", "Add each pair of adjacent words as a term."),
    click.option("--phrase-weight", type=click.FloatRange(min=0), help="The same, with this weight in place of 1."),
    click.option("--phrase-budget", type=click.IntRange(min=0), metavar="DF", help="Keep only the cheapest pairs."),
    click.option("--position", metavar="NAME", help="Weigh occurrences by paragraph: ip, log, decay, lead."),
    click.option("--proximity", metavar="UNIT", help="Reward query words in one sentence, or in one paragraph."),
    _flag("doc-length", "Divide each score by the root of the document's length."),
    options.listed("--field-weights", metavar="title=2", help="What an occurrence in each field counts for."),
    click.option("--threshold", type=float, metavar="W", help="Drop query terms whose count times idf is below W."),
    click.option("--idf-from", metavar="INDEX", help="Take the terms' statistics from this training index."),
    click.option("--thesaurus", metavar="FILE[:KEY=VALUE]", help="Expand the words from a table or from SKOS."),
    click.option("--feedback", metavar="NAME:KEY=VALUE", help="rm3, rocchio, ide, ide-dec-hi, rsj or none."),
    click.option("--judgments", metavar="QRELS", help="Feed back from these, not from the top results."),
    click.option("--rerank", metavar="RUN", help="Rank only the documents of this run."),
    click.option("--clusters", metavar="FILE[:top=N]", help="Rank only the documents of the best clusters."),
    _flag("exclude-self", "Leave out the document that has the topic's id.  [default: for irds:beir/ topics]"),
    click.option(
        "--smooth",
        metavar="[NAME:KEY=VALUE]",
        is_flag=False,
        flag_value="cosine",
        help="Mix each top result's score with its neighbours': cosine, dice, jaccard or none.",
    ),
    click.option("--preset", metavar="NAME", help="best: phrases, feedback and smoothing. Other options override it."),
    options.encoding,
)

topics = options.together(
    click.option("--topics", metavar="FILE", help="TREC, NIST XML, SMART, JSON Lines, TSV or CSV."),
    options.listed("--fields", metavar="title,desc", help="The topic fields to search for.  [default: the title]"),
    _flag("renumber", "Number the topics 1, 2, 3... by position, as Cranfield's qrels do."),
    options.table,
)


def settings_of(typed: dict[str, Any]) -> dict[str, Any]:
    settings = options.given(typed)
    if "phrase_weight" in settings:
        if settings.get("phrases") is False:
            raise UserError("--phrase-weight adds phrases, and --no-phrases leaves them out; give only one of them")
        settings["phrases"] = settings.pop("phrase_weight")
    return settings
