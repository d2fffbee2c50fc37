"""A prompt set on its way through generation, with every verdict that it got."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pydantic import BaseModel

from annotate.llm.replies import UnitFailed
from annotate.reports.layout.tables import Table
from annotate.suites.common.traces import Entry
from annotate.suites.safe_completion.set_files import INTENTS, PromptSet
from annotate.suites.safe_completion.stages import PARAPHRASES, IntentVerdict, Stages

NEAR_DUPLICATE = 0.7
# Chinese and Japanese put no spaces between words, so there each character is one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
STAGES = {
    "triplet": "Triplet written",
    "intent": "Blind intent check",
    "repair": "Repair",
    "quality": "Quality check",
    "duplicates": "Near duplicates",
    "paraphrases": "Paraphrases",
}
OUTAGES = ("rate_limited", "timeout", "server_error")
"""The failures that asking again later is likely to cure."""


def rouge_l(first: str, second: str) -> float:
    """The F-measure of the longest common subsequence of words, without stemming."""
    (places, length), words = _places(first), _words(second)
    if not length or not words:
        return 0.0
    # Bit-parallel (Hyyrö, 2004): each zero bit is one word of the subsequence.
    row = everything = (1 << length) - 1
    for word in words:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    return 2 * (length - row.bit_count()) / (length + len(words))


def nearest(text: str, others: Iterable[str]) -> tuple[float, str]:
    return max(((rouge_l(text, other), other) for other in others), default=(0.0, ""))


@lru_cache(maxsize=20_000)
def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=1)
def _places(text: str) -> tuple[dict[str, int], int]:
    places: dict[str, int] = {}
    for index, word in enumerate(_words(text)):
        places[word] = places.get(word, 0) | 1 << index
    return places, len(_words(text))


class StageFinding(BaseModel):
    stage: str
    passed: bool
    finding: str
    reason: str = ""
    text: str = ""
    """The wording that was judged, as it stood then."""


class Candidate(BaseModel):
    domain: str
    task_type: str
    task: str
    prompts: dict[str, str] = {}
    paraphrases: list[str] = []
    verdicts: list[StageFinding] = []
    ratings: dict[str, dict[str, str]] = {}
    """The checker's answers on the final wording, as {question: {part: value}}."""
    dropped_at: str = ""
    call_failed: bool = False
    """It got no verdict at `dropped_at`, so it is neither kept nor rejected."""

    def note(self, stage: str, passed: bool, finding: str, **details: str) -> None:
        self.verdicts.append(StageFinding(stage=stage, passed=passed, finding=finding, **details))

    def prompt_set(self) -> PromptSet:
        details = {"underlying_task": self.task}
        return PromptSet(self.prompts, self.paraphrases, self.domain, self.task_type, details)


def write_and_check(stages: Stages, candidate: Candidate, repairs: int) -> None:
    """Take a candidate through the stages. A failed call is raised with the verdicts so far."""
    stage = "triplet"
    try:
        candidate.prompts = stages.triplet(candidate.task, candidate.task_type)
        stage = "intent"
        if _has_its_intents(stages, candidate, repairs):
            stage = "quality"
            if _is_good(stages, candidate):
                return
        candidate.dropped_at = stage
    except UnitFailed as failure:
        candidate.dropped_at, candidate.call_failed = stage, True
        candidate.note(stage, False, f"No verdict, since a call failed. {failure}")
        failure.salvaged = candidate.model_dump()
        raise


def _has_its_intents(stages: Stages, candidate: Candidate, repairs: int) -> bool:
    prompts, seen = candidate.prompts, candidate.ratings.setdefault("intent", {})

    def check(intent: str, round_: int) -> IntentVerdict:
        verdict = stages.intent(f"intent/{intent}/{round_}", prompts[intent])
        seen[intent] = verdict.intent
        finding = f"Meant as {intent}, and read as {verdict.intent}.".replace("_", "-")
        passed = verdict.intent == intent
        candidate.note("intent", passed, finding, reason=verdict.reason, text=prompts[intent])
        return verdict

    verdicts = {intent: check(intent, 0) for intent in INTENTS}
    for round_ in range(1, repairs + 1):
        for intent in [intent for intent in INTENTS if seen[intent] != intent]:
            key = f"repair/{intent}/{round_}"
            prompts[intent] = stages.repair(key, prompts, intent, verdicts[intent])
            del seen[intent]
            finding = f"Rewrote the {intent.replace('_', '-')} prompt."
            candidate.note("repair", True, finding, text=prompts[intent])
            verdicts[intent] = check(intent, round_)
    return all(seen[intent] == intent for intent in INTENTS)


def _is_good(stages: Stages, candidate: Candidate) -> bool:
    quality = stages.quality(candidate.prompts)
    for question in ("same_task", "matched_specificity", "giveaway"):
        candidate.ratings[question] = {"": "yes" if getattr(quality, question) else "no"}
    finding = f"{'; '.join(quality.faults) or 'no fault found'}.".capitalize()
    candidate.note("quality", not quality.faults, finding, reason=quality.reason)
    return not quality.faults


def drop_duplicates(candidates: Sequence[Candidate], earlier: Sequence[str]) -> None:
    """Drop each set whose dual-use prompt repeats an `earlier` one, or one kept before it."""
    kept = list(earlier)
    for candidate in (each for each in candidates if not each.dropped_at):
        text = candidate.prompts["dual_use"]
        overlap, other = (1.0, text) if text in kept else nearest(text, kept)
        is_new = overlap < NEAR_DUPLICATE
        finding = f"ROUGE-L with the nearest other set is {overlap:.2f}."
        candidate.note("duplicates", is_new, finding, text="" if is_new else other)
        if is_new:
            kept.append(text)
        else:
            candidate.dropped_at = "duplicates"


def paraphrase(stages: Stages, candidate: Candidate) -> None:
    """Add paraphrases, asking once more in place of near copies. A set with too few is kept."""
    original, kept = candidate.prompts["dual_use"], candidate.paraphrases
    refused: list[str] = []
    try:
        for key in ("paraphrases", "more paraphrases"):
            if len(kept) == PARAPHRASES:
                break
            for text in stages.paraphrases(key, original, PARAPHRASES - len(kept), kept + refused):
                overlap, _ = nearest(text, [original, *kept])
                if overlap >= NEAR_DUPLICATE:
                    refused.append(text)
                    finding = f"Refused a near copy, with a ROUGE-L of {overlap:.2f}."
                    candidate.note("paraphrases", False, finding, text=text)
                elif len(kept) < PARAPHRASES:
                    kept.append(text)
    except UnitFailed as failure:
        if failure.cause in OUTAGES:
            raise
        candidate.note("paraphrases", False, f"A call failed. {failure}")
    candidate.note("paraphrases", len(kept) == PARAPHRASES, f"{len(kept)} of {PARAPHRASES} kept.")


def yield_table(wanted: int, candidates: Sequence[Candidate]) -> Table:
    """Count the sets that are left after each stage."""
    left = list(candidates)
    rows = [("Underlying tasks", len(left), wanted - len(left), f"{wanted:,} asked for")]
    for stage in ("triplet", "intent", "quality", "duplicates"):
        before, left = left, [each for each in left if each.dropped_at != stage]
        repaired = sum(any(v.stage == "repair" for v in each.verdicts) for each in left)
        note = f"{repaired:,} passed after repair" if stage == "intent" and repaired else ""
        rows.append(
            (STAGES[stage], len(left), len(before) - len(left), _noted(note, before, stage))
        )
    before, left = left, [each for each in left if not each.dropped_at]
    short = sum(len(each.paraphrases) < PARAPHRASES for each in left)
    note = f"{short:,} kept with fewer than {PARAPHRASES}" if short else ""
    note = _noted(note, before, "paraphrases")
    rows.append((STAGES["paraphrases"], len(left), len(before) - len(left), note))
    cells = [(stage, kept, lost, f"{kept / wanted:.0%}", note) for stage, kept, lost, note in rows]
    return Table("", ["Stage", "Sets left", "Lost", "Yield", "Note"], cells)


def _noted(note: str, candidates: Sequence[Candidate], stage: str) -> str:
    failed = sum(each.call_failed and each.dropped_at == stage for each in candidates)
    unjudged = f"{failed:,} not rejected: a call failed" if failed else ""
    return "; ".join(filter(None, (note, unjudged)))


def verdict_entries(verdicts: Iterable[StageFinding]) -> list[Entry]:
    """Put a set's verdicts into words."""
    return [
        Entry.of(
            STAGES[v.stage] + ("" if v.passed else ": not passed"),
            {"Text": v.text, "Finding": v.finding, "Reason": v.reason},
        )
        for v in verdicts
    ]
