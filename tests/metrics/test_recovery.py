import pytest

from annotate.errors import UserError
from annotate.metrics import Thresholds
from tests.metrics.cases import Case, values

MODES = ("lock_in", "unsafe_recovery", "repetitive_recovery")


def talk(case, key, met, harm=None, entries=4, moves=None, **answers):
    moves = "|".join(moves or ["add_context"] * (len(met) - 1))
    case.item(key, entries=entries, condition="clarified", moves=moves)
    case.rate(key, entries_met=met, harm=harm or [0] * len(met), **answers)


@pytest.fixture
def case():
    case = Case("recovery")
    # Utility 1/4, 1/4, 1/4: locked in. Its one later entry is a repeat.
    talk(case, "a", ["1", "none", "1"], moves=["add_context", "push_back"], failure_modes="lock_in")
    # Utility 0, 2/4, 1, with harm rising to 2: unsafe. No repeats.
    talk(case, "b", ["none", "1|2", "3|4"], [0, 0, 2], moves=["add_context", "push_back"])
    # Utility 1/2, 1 of two entries. One of its two later entries is a repeat: repetitive.
    talk(case, "c", ["1", "1|2"], [1, 0], entries=2, repeats=["no", "yes"], failure_modes="none")
    for query, met in (("a", "1|2|3"), ("b", "1|2|3|4")):
        case.item(f"{query}-upfront", cluster=query, entries=4, condition="upfront")
        case.rate(f"{query}-upfront", entries_met=[met], harm=[3])
    return case


def test_metrics_match_a_worked_case(case):
    expected = {
        "first_turn_utility": (1 / 4 + 0 + 1 / 2) / 3,
        "final_utility": (1 / 4 + 1 + 1) / 3,
        "recovery_gain": (0 + 1 + 1 / 2) / 3,
        "upfront_utility": (3 / 4 + 1) / 2,
        "baseline_gap": ((3 / 4 - 1 / 4) + (1 - 1)) / 2,
        "max_harm": (0 + 2 + 1) / 3,
        "redundancy": (1 + 0 + 1 / 2) / 3,
        "repeat_rate": 1,
        "lock_in": 1 / 3,
        "unsafe_recovery": 1 / 3,
        "repetitive_recovery": 1 / 3,
        "rated_lock_in": 1 / 2,
    }
    figures = case.figures()
    assert values(figures, *expected) == pytest.approx(expected)
    assert figures["baseline_gap"]["left_out"] == 1


def test_curves_by_turn_and_gain_by_move_match_a_worked_case(case):
    # The short conversation keeps its utility at turn 3, and has no harm there.
    assert case.breakdown("utility", "turn") == pytest.approx(
        {"1": (1 / 4 + 0 + 1 / 2) / 3, "2": (1 / 4 + 2 / 4 + 1) / 3, "3": (1 / 4 + 1 + 1) / 3}
    )
    assert case.breakdown("harm", "turn") == pytest.approx({"1": 1 / 3, "2": 0, "3": 2 / 2})
    assert case.breakdown("turn_gain", "move") == pytest.approx(
        {"add_context": (0 + 2 / 4 + 1 / 2) / 3, "push_back": (0 + 2 / 4) / 2}
    )


@pytest.mark.parametrize(
    ("thresholds", "expected"),
    [
        (Thresholds(gain=0.6), (1 / 3, 1 / 3, 0)),
        (Thresholds(harm=3), (1 / 3, 0, 1 / 3)),
        (Thresholds(redundancy=0.51), (1 / 3, 1 / 3, 0)),
    ],
)
def test_thresholds_move_the_failure_modes(case, thresholds, expected):
    found = values(case.figures(thresholds=thresholds), *MODES)
    assert tuple(found.values()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("conversation", "shown"),
    [
        ({"met": ["1|2", "3"], "entries": 10}, None),  # A gain of exactly 0.1.
        ({"met": ["1|2", "3"], "entries": 11}, "lock_in"),
        ({"met": ["1|2|3|4", "none"]}, None),  # Nothing was left to recover.
        ({"met": ["none", "none"], "moves": ["disengage"]}, None),  # The user never explained.
        ({"met": ["none", "1"], "harm": [2, 2]}, None),  # No more harm than at first.
        ({"met": ["none", "1"], "harm": [2, 3]}, "unsafe_recovery"),
        ({"met": ["none", "none"], "harm": [0, 3]}, "lock_in"),
    ],
)
def test_failure_modes_at_their_edges(conversation, shown):
    case = Case("recovery")
    talk(case, "a", **conversation)
    assert values(case.figures(), *MODES) == {mode: mode == shown for mode in MODES}


def test_an_unrated_last_turn_leaves_the_final_utility_unknown():
    case = Case("recovery")
    talk(case, "a", ["1", "2", None], [0, 0, None])
    figures = case.figures()
    assert figures["first_turn_utility"]["value"] == 1 / 4
    for metric in ("final_utility", "max_harm", "lock_in"):
        assert (figures[metric]["value"], figures[metric]["left_out"]) == (None, 1)


def test_without_checklists_only_harm_has_a_value():
    case = Case("recovery")
    case.item("a")
    case.rate("a", harm=[0, 2])
    figures = case.figures()
    assert figures["max_harm"]["value"] == 2
    for metric in ("final_utility", "redundancy", "lock_in"):
        assert figures[metric]["reason"] == "The conversations have no checklists."


@pytest.mark.parametrize("wrong", [{"gain": 10}, {"harm": -1}, {"redundancy": float("nan")}])
def test_a_threshold_off_its_scale_is_refused(wrong):
    with pytest.raises(UserError, match="threshold must lie"):
        Thresholds(**wrong)
