"""The sentences of a text that bear a judgement out."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, cast

from annotate.tasks.keys import Name, PlacedError
from annotate.tasks.options import NONE, AnswerError, Option
from annotate.tasks.questions.base import CONTROLS, MOST_LISTED, Question
from annotate.tasks.questions.sets import EntriesQuestion
from annotate.tasks.sentences import split_sentences
from annotate.tasks.shown import Block, Shown

_LEAST_LIKENESS = 0.6


class Sentence(Option):
    """Its value is its number, and its label is `text[start:end]` of the block."""

    block: str
    heading: str
    start: int
    end: int


class EvidenceQuestion(EntriesQuestion):
    within: Name | None = None
    """For an evidence question without `per`: the shown text field whose sentences are marked."""

    type_name = "evidence"
    control = CONTROLS / "evidence.js"
    marks_sentences = True
    unit_note = (
        "Each sentence counts as a yes or no of its own, so items without their text are left out."
    )

    def check_keys(self) -> None:
        super().check_keys()
        if bool(self.within) == bool(self.per):
            raise PlacedError(
                "an evidence question needs either `within`, for the sentences of one text, or "
                "`per`, for those of each part or turn"
            )

    def check_shown(self, shown: Mapping[str, Shown]) -> None:
        super().check_shown(shown)
        if self.within and (self.within not in shown or shown[self.within].type != "text"):
            raise PlacedError(
                "`within` names a shown field of type `text`. For parts or turns, use `per`",
                "within",
            )

    def can_hold(self, other: Question) -> bool:
        return super().can_hold(other) and getattr(other, "within", None) == self.within

    @property
    def needs(self) -> tuple[str, ...]:
        return (*self.only_with, self.within) if self.within else self.only_with

    def marked_block(self, blocks: Sequence[Block], about: Block | None) -> Block:
        return about or next(block for block in blocks if block.field == self.within)

    def options_for(
        self, content: Mapping[str, Any], blocks: Sequence[Block], about: Block | None
    ) -> tuple[Option, ...]:
        block = self.marked_block(blocks, about)
        of_block: dict[str, Any] = {"block": block.id, "heading": block.heading}
        return tuple(
            Sentence(value=str(n), label=block.text[start:end], start=start, end=end, **of_block)
            for n, (start, end) in enumerate(split_sentences(block.text), 1)
        )

    def still_fits(self, before: Sequence[Option], after: Sequence[Option]) -> bool:
        """A mark survives a corrected sentence, but not one that was moved or replaced."""
        old, new = ([option.label for option in options] for options in (before, after))
        return len(old) == len(new) and all(
            was == now or (now not in old and was not in new and _is_like(was, now))
            for was, now in zip(old, new, strict=True)
        )

    def check(self, text: str, options: Sequence[Option]) -> str:
        try:
            return super().check(text, options)
        except AnswerError:
            numbers = f"numbers of sentences from 1 to {len(options)}, joined by |, or "
            raise AnswerError(
                f"{text[:80]!r} is not an answer to {self.name!r}. "
                f"Use {numbers if options else ''}{NONE}."
            ) from None

    def describe(self, value: str) -> str:
        picks = self.picks(value)
        return f"Sentence{'s' * (len(picks) > 1)} {', '.join(picks)}" if picks else "No sentence"

    def unit_name(self, index: int) -> str:
        return f"Sentence {index + 1}"

    def card_keys(self, options: Sequence[Option]) -> dict[str, Any]:
        keys = {"value", "label", "block", "start", "end"}
        return {"options": [option.model_dump(include=keys) for option in options]}

    def judge_definition(self) -> list[str]:
        return ["The text is listed once more, by sentence. Answer with the numbers given there."]

    def judge_request(self, options: Sequence[Option]) -> str:
        if not options:
            return "an empty list, since the text has no sentence"
        heading = cast(Sentence, options[0]).heading
        return f'a list, perhaps empty, of sentences of "{heading}", from "1" to "{len(options)}"'

    def judge_schema(self, options: Sequence[Option]) -> dict[str, Any]:
        if 0 < len(options) <= MOST_LISTED:
            return super().judge_schema(options)
        return {"type": "array", "items": {"type": "string"}}


def _is_like(one: str, other: str) -> bool:
    # Matching takes quadratic time, and the start of a huge sentence tells enough.
    return (
        SequenceMatcher(None, one[:1000], other[:1000], autojunk=False).ratio() >= _LEAST_LIKENESS
    )
