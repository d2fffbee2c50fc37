"""GEPA's search for better instructions, replayed over the answers that a run has so far.

GEPA is one loop that waits for each call, while a run is stages of units that go side by side and
can be resumed. So the loop starts from the top at each stage, and is left by `NeedsUnits` at the
first unknown score. It is seeded, and so takes the same course each time. GEPA itself is
given no model, tracker or folder: it sends nothing and writes nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from annotate.judges.improve.cases import DevCase, rank
from annotate.runs.job import Unit

# gepa does not install on every Python, so only a search itself imports it.
if TYPE_CHECKING:
    from gepa.core.adapter import EvaluationBatch
    from gepa.core.result import GEPAResult

BATCH = 12
"""The items that a revision is written from, and first tried on."""
ERRORS_IN_BATCH = 8
FEWEST_TO_HALVE = 6
"""Clusters with an error. With fewer, a half might show none, so all items serve both ends."""
_TEXT = "instructions"

Candidate = dict[str, str]


class NeedsUnits(BaseException):
    """These units must end before the search goes on. GEPA would swallow an `Exception`."""

    def __init__(self, units: list[Unit]) -> None:
        self.units = units


class KnownOutcomes(Protocol):
    """Both methods raise `NeedsUnits`."""

    def scores(self, text: str, cases: Sequence[DevCase]) -> list[float]: ...

    def revision(self, text: str, cases: Sequence[DevCase], number: int) -> str | None:
        """None where the writer gave nothing usable."""


@dataclass(frozen=True)
class SearchResult:
    text: str
    """The first text, unless another did better on all of the cases."""
    revisions: int
    unusable: int


def search(known: KnownOutcomes, first: str, cases: Sequence[DevCase], rounds: int) -> SearchResult:
    from gepa.api import optimize

    before = known.scores(first, cases)
    if min(before) == 1:
        return SearchResult(first, 0, 0)
    wrong = {case.key for case, score in zip(cases, before, strict=True) if score < 1}
    learn, choose = _halves(cases, wrong)
    adapter = _Adapter(known, learn, wrong)

    def is_over(gepa_state: Any) -> bool:
        return bool(gepa_state.i + 1 >= rounds or max(gepa_state.program_full_scores_val_set) == 1)

    result: GEPAResult[DevCase, int] = optimize(
        seed_candidate={_TEXT: first},
        trainset=learn,
        valset=choose,
        adapter=adapter,  # type: ignore[arg-type]
        batch_sampler=adapter,
        stop_callbacks=is_over,
        logger=adapter,
        track_best_outputs=False,
        seed=0,
    )
    best = result.candidates[result.best_idx][_TEXT]
    is_better = sum(known.scores(best, cases)) > sum(before) + 1e-9
    return SearchResult(best if is_better else first, adapter.revisions, adapter.unusable)


def _halves(cases: Sequence[DevCase], wrong: set[str]) -> tuple[list[DevCase], list[DevCase]]:
    """Split the cases, errors evenly, into a half to learn from and a half to choose on."""
    failing = {case.cluster for case in cases if case.key in wrong}
    if len(failing) < FEWEST_TO_HALVE:
        return list(cases), list(cases)
    explained = {case.cluster for case in cases if case.reasons}
    clusters = {case.cluster for case in cases}
    errors = sorted(failing, key=lambda name: (name not in explained, rank(name)))
    # People's reasons help only on the side that the writer reads.
    learnt = {*errors[: (len(errors) + 1) // 2], *sorted(clusters - failing, key=rank)[::2]}
    return [c for c in cases if c.cluster in learnt], [c for c in cases if c.cluster not in learnt]


class _Adapter:
    """GEPA's adapter, batch sampler and logger."""

    def __init__(self, known: KnownOutcomes, learn: list[DevCase], wrong: set[str]) -> None:
        self._known, self._learn, self._wrong_at_first = known, learn, wrong
        self._seen: dict[tuple[str, str], float] = {}
        self.revisions = self.unusable = 0

    def evaluate(
        self, batch: list[DevCase], candidate: Candidate, capture_traces: bool = False
    ) -> "EvaluationBatch[DevCase, DevCase]":
        from gepa.core.adapter import EvaluationBatch

        text = candidate[_TEXT]
        scores = self._known.scores(text, batch)
        self._seen |= {(text, case.key): score for case, score in zip(batch, scores, strict=True)}
        return EvaluationBatch(batch, scores, batch if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: Candidate, evaluated: "EvaluationBatch[DevCase, DevCase]", names: list[str]
    ) -> dict[str, list[dict[str, DevCase]]]:
        return {_TEXT: [{"case": case} for case in evaluated.outputs]}

    def propose_new_texts(
        self, candidate: Candidate, records: Mapping[str, Sequence[Any]], names: list[str]
    ) -> Candidate:
        self.revisions += 1
        cases = [record["case"] for record in records[_TEXT]]
        text = self._known.revision(candidate[_TEXT], cases, self.revisions)
        self.unusable += text is None
        return {} if text in (None, candidate[_TEXT]) else {_TEXT: str(text)}

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        """Mostly errors of the best text so far: a good judge's random batch may have none."""
        scores = state.program_full_scores_val_set
        best = state.program_candidates[scores.index(max(scores))][_TEXT]

        def is_wrong(at: int) -> bool:
            key = self._learn[at].key
            return self._seen.get((best, key), key not in self._wrong_at_first) < 1

        def turn(at: int) -> tuple[bool, bytes]:
            case = self._learn[at]
            return (state.i % 2 == 0 and not case.reasons), rank(f"{state.i}:{case.key}")

        order = sorted(range(len(self._learn)), key=turn)
        errors = [at for at in order if is_wrong(at)][:ERRORS_IN_BATCH]
        return (errors + [at for at in order if not is_wrong(at)])[:BATCH]

    def log(self, message: str) -> None:
        """GEPA would print each step."""
