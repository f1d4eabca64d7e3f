"""Some options of a run belong to no one stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from testbed.formats.files import Decoding
from testbed.pipeline.option import ANYTHING, DATA, FILE, NAMES, SWITCH, TEXT, Declared, Type, either, option

TOPIC_SETTINGS = ("fields", "renumber", "delimiter", "quoting")
_WORDS = Type(lambda value: value is None or NAMES.accepts(value), "")
_BY_NAME = ANYTHING._replace(spelling="repeated")
_ARRAY = DATA._replace(description="a NumPy file, an array or a mapping from topics")
_STOP_LIST = either(FILE, _WORDS, "the name of a list, a file or some words")


@dataclass(frozen=True)
class WordOptions(Declared):
    """These say how text becomes terms. Runs and clustering both have them."""

    stop: Any = option(
        "auto",
        _STOP_LIST,
        "The stop list: a language, lucene, none, a file or word,word.  [default: the language's]",
        "LIST|FILE",
    )
    case: str | None = option(None, TEXT, "Fold or keep case.  [default: the index's]", "fold|keep")
    stem: str | None = option(None, TEXT, "The stemmer, or none.  [default: the index's]", "NAME")
    encoding: str = option("utf-8", TEXT, "The encoding of the files read.", "NAME")
    encoding_errors: str = option(
        "strict", TEXT, "Stop at bytes that do not decode, or replace them.", "strict|replace"
    )

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.encoding, self.encoding_errors)


@dataclass(frozen=True)
class RunOptions(WordOptions):
    syntax: bool = option(False, SWITCH, "Read the topics in the query language.")
    numbers: bool = option(True, SWITCH, "Search for numbers too.  [default: on]")
    fields: Any = option(None, NAMES, "The topic fields to search for.  [default: the title]", "title,desc")
    renumber: bool = option(False, SWITCH, "Number the topics 1, 2, 3... by position, as Cranfield's qrels do.")
    delimiter: str | None = option(
        None, TEXT, "What separates a table's cells: tab, comma, semicolon, bar, colon, space or a character.", "NAME"
    )
    quoting: str | None = option(
        None, TEXT, "Whether a table's cells are quoted as in CSV, or its quotation marks are text.", "csv|none"
    )
    exclude_self: bool = option(
        False, SWITCH, "Leave out the document whose docno is the topic's id.  [default: on for irds:beir/ topics]"
    )
    values: Any = option(
        None,
        _BY_NAME._replace(names="data"),
        "Attach a value to the documents, from lines of docno and number. May be repeated.",
        "NAME=FILE",
    )
    missing: Any = option(
        None, _BY_NAME, "The default for documents that lack a value. May be repeated.", "NAME=NUMBER"
    )
    where: str | None = option(None, TEXT, 'Filter on values, as in "year >= 2020 AND cites > 0".', "CONDITION")
    topic_vectors: Any = option(
        None, _ARRAY, "The topics' dense vectors, one row each in file order.  [default: encode them]", "FILE.npy"
    )
    preset: str | None = option(None, TEXT, "A tuned pipeline: best, or hybrid, which adds dense vectors.", "NAME")
    stage: Any = option(
        None,
        ANYTHING._replace(spelling="repeated"),
        "Add a stage, built in or your own; before=NAME or after=NAME places it. May be repeated.",
        "FILE.py:CLASS:KEY=VALUE",
    )
    stages: Any = option(None, ANYTHING, setting="stages")  # The command has no option for a whole list.
    tag: str = option("testbed", TEXT, "The run's sixth column.", "NAME")
    save_queries: Any = option(
        None, FILE._replace(spelling="output", names=None), "Write the final queries, as topics for --syntax.", "FILE"
    )

    def __post_init__(self) -> None:
        """`values` and `missing` become mappings by name, or None. A condition is checked before any index opens."""
        super().__post_init__()
        if self.values is not None or self.missing is not None or self.where is not None:
            from testbed.pipeline.value_options import default_values, value_sources
            from testbed.query.where import parse_where

            object.__setattr__(self, "values", value_sources(self.values) or None)
            object.__setattr__(self, "missing", default_values(self.missing) or None)
            if self.where is not None:
                parse_where(self.where)

    @cached_property
    def topic_options(self) -> dict[str, Any]:
        """These are the keywords of `read_topics`."""
        return {name: getattr(self, name) for name in (*TOPIC_SETTINGS, "encoding", "encoding_errors")}
