"""Free text: a comment, or a rewrite of one part."""

from collections.abc import Sequence
from typing import Any

from annotate.tasks.keys import PlacedError
from annotate.tasks.options import MAX_TEXT_CHARACTERS, AnswerError, Option
from annotate.tasks.questions.base import CONTROLS, Question
from annotate.tasks.shown import Block


class TextQuestion(Question):
    type_name = "text"
    control = CONTROLS / "text.js"
    takes = frozenset({"prefill"})
    unit = None

    def check_keys(self) -> None:
        super().check_keys()
        if self.prefill and self.per is None:
            raise PlacedError("only a text question with `per` takes `prefill`", "prefill")

    def parse(self, text: str, *, fractions: bool = False) -> str | None:
        return text

    def check(self, text: str, options: Sequence[Option]) -> str:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise AnswerError(f"An answer holds {MAX_TEXT_CHARACTERS:,} characters at most.")
        return text

    def describe(self, value: str) -> str:
        return value or "None of the wordings"

    def dispute_keys(
        self, votes: Sequence[str], options: Sequence[Option], about: Block | None
    ) -> dict[str, Any]:
        """An adjudicator chooses among people's wordings and the original, or writes another."""
        original = about.text if about and self.prefill else ""
        rewrites = [{"value": text, "label": text} for text in sorted(set(votes) - {original})]
        keep = [{"value": original, "label": "Keep the original"}] if original else []
        wordings = {"type": "dispute:text", "options": [*rewrites, *keep]}
        return wordings | super().dispute_keys(votes, options, about)

    def judge_request(self, options: Sequence[Option]) -> str:
        return "free text"

    def judge_schema(self, options: Sequence[Option]) -> dict[str, Any]:
        return {"type": "string"}

    def settle(self, votes: Sequence[str]) -> str | None:
        """Free text has no majority: it passes only where everyone wrote the same."""
        return votes[0] if len(set(votes)) == 1 else None
