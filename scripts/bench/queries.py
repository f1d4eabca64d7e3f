"""A query as every engine is given it: the same words, joined in one of a few ways."""

from enum import Enum, auto
from typing import NamedTuple

WINDOW = 5


class Form(Enum):
    RANKED = auto()
    PHRASE = auto()
    AND = auto()
    AND_NOT = auto()
    NEAR = auto()  # at most WINDOW positions apart, in either order


class Batch(NamedTuple):
    name: str
    form: Form
    queries: list[tuple[str, ...]]

    def spell(self, templates: dict[Form, str]) -> list[str]:
        """The queries as text, given an engine's template for each form of two words."""
        if self.form is Form.RANKED:
            return [" ".join(words) for words in self.queries]
        return [templates[self.form].format(*words) for words in self.queries]
