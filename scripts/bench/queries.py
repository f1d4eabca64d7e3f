"""A query as every engine is given it: the same words, joined in one of a few ways."""

from enum import Enum, auto
from typing import NamedTuple

WINDOW = 5
TITLE_WEIGHT = 2


class Form(Enum):
    RANKED = auto()
    DEPENDENCE = auto()  # sequential dependence over BM25, with Metzler and Croft's weights and window
    BM25F = auto()  # with TITLE_WEIGHT for the title
    PHRASE = auto()
    AND = auto()
    AND_NOT = auto()
    NEAR = auto()  # at most WINDOW positions apart, in either order


class Batch(NamedTuple):
    name: str
    form: Form
    queries: list[tuple[str, ...]]

    def spell(self, templates: dict[Form, str]) -> list[str]:
        """Return the queries as text: by an engine's template for this form of two words, or else as bare words."""
        if self.form in templates:
            return [templates[self.form].format(*words) for words in self.queries]
        return [" ".join(words) for words in self.queries]
