"""Everything that a rater's browser is told about an item. Nothing else may be added to it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Text, cast
from sqlmodel import select

from annotate.store.sql.prepared import Prepared, among
from annotate.store.tables.studies import ItemText, Lease
from annotate.studies.gold.forms import with_every_answer
from annotate.studies.labelling.desk import Desk
from annotate.studies.labelling.disputes import decided_answers, dispute_view
from annotate.studies.labelling.leases import Held
from annotate.studies.labelling.remainder import brought_along
from annotate.studies.labelling.views import block_views, slot_views
from annotate.studies.submissions import current_submission, values_of
from annotate.studies.tallies.votes import weighed_votes
from annotate.tasks import slot_answers

Card = dict[str, Any]

_CONTENTS = Prepared(
    select(ItemText.item_id, cast(ItemText.content, Text)).where(among(ItemText.item_id, "items"))
)


def build_cards(
    desk: Desk, leases: Sequence[Lease | Held], *, answered: bool = False
) -> list[Card]:
    """With `answered`, each card comes filled in with what was saved from it."""
    if not leases:
        return []
    ids = [lease.item_id for lease in leases]
    contents = dict(_CONTENTS.rows(desk.session, items=ids))
    author = desk.author()
    votes = weighed_votes(desk.session, desk.study, ids if desk.mode == "adjudicate" else [])
    earlier = brought_along(desk, ids) if desk.mode == "label" else {}
    cards = []
    for lease in leases:
        form = desk.stored_form(lease.item_id, contents[lease.item_id])
        look_up = answered or desk.mode == "adjudicate"
        saved = current_submission(desk.session, lease.item_id, author.id) if look_up else None
        card: Card = {"token": lease.token, "sequence": saved.sequence if saved else 0}
        if desk.mode == "label":
            card |= {
                "blocks": block_views(form),
                "slots": slot_views(form, earlier.get(lease.item_id)),
            }
            if lease.revealed:
                card["revealed"] = lease.revealed
        else:
            form = with_every_answer(desk.study, form, votes[lease.item_id])
            decided = values_of(saved if answered else None)
            card |= dispute_view(desk, form, votes[lease.item_id], decided)
        if answered and saved:
            own = saved.person_id == desk.member.person_id
            by_slot = slot_answers if desk.mode == "label" else decided_answers
            card["saved"] = {
                "answers": by_slot(form, values_of(saved)),
                "skipped": own and saved.skipped,
                "flagged": own and saved.flagged,
                "note": saved.note if own else "",
            }
        cards.append(card)
    return cards
