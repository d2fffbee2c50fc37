"""Take items out of a study, and put them back. Nothing is deleted."""

from collections.abc import Sequence

from annotate.studies.access import OpenStudy
from annotate.studies.events import record_items
from annotate.studies.items.assigning import end_assignments
from annotate.studies.picking import Changed, find_items
from annotate.studies.second_looks import look_again
from annotate.studies.tallies import retally_items


def withdraw(study: OpenStudy, keys: Sequence[str], reason: str = "") -> Changed:
    """Out of queues, statistics, gold, exports and runs. An answer on its way is still stored."""
    return _set_withdrawn(study, keys, True, reason)


def restore(study: OpenStudy, keys: Sequence[str], reason: str = "") -> Changed:
    """With all their ratings."""
    return _set_withdrawn(study, keys, False, reason)


def _set_withdrawn(study: OpenStudy, keys: Sequence[str], withdrawn: bool, reason: str) -> Changed:
    changed = Changed()
    done, why_not = ("Withdrawn", "already") if withdrawn else ("Restored", "not")
    with study.write() as session:
        items = find_items(session, study, keys)
        alike = (item.id for item in items if item.withdrawn == withdrawn)
        items = changed.without(f"{why_not} withdrawn", items, alike)
        if withdrawn:
            look_again(session, study, [item.id for item in items], "withdraw")
        for item in items:
            item.withdrawn = withdrawn
        end_assignments(session, items)
        record_items(session, study, dict.fromkeys(((i.id, i.key) for i in items), done), reason)
        retally_items(session, study, [item.id for item in items])
    changed.items = [item.key for item in items]
    return changed
