"""A finished chat becomes an item, which its author rates first."""

import random

from annotate.llm.models import Model
from annotate.llm.prompting import user
from annotate.runs.output import first_fault
from annotate.store.tables.chat import Chat
from annotate.store.tables.studies import Item, ItemText
from annotate.studies.events import record
from annotate.studies.labelling.desk import Desk
from annotate.studies.labelling.leases import grant
from annotate.studies.tallies import retally_item
from annotate.suites.chat.briefs import load_brief
from annotate.suites.chat.dealing import named_models
from annotate.suites.chat.masking import masked
from annotate.suites.chat.replying import awaits_reply, messages_of


def may_be_finished(chat: Chat) -> bool:
    """It needs no further message, though a reply may still be on its way."""
    fewest: int = load_brief(chat.brief).view()["fewest"]
    return len(chat.turns) >= fewest


def hand_over(desk: Desk, chat: Chat) -> None:
    """In the desk's own transaction, so that nobody else can claim the item in between."""
    session, study, model = desk.session, desk.study, Model(**chat.model)
    turns = [turn for turn in chat.turns if "reply" in turn]
    hidden = named_models(session, chat)
    shown = [turn | {"reply": masked(turn["reply"], *hidden)} for turn in turns]
    brief, own_id = load_brief(chat.brief), f"chat-{chat.token}"
    moves = [turn["move"] for turn in turns[1:]]
    ending = first_fault([turn["ending"] for turn in turns])
    unanswered = [user(chat.turns[-1]["text"])] if awaits_reply(chat) else []
    made = brief.item(own_id, model.label, messages_of(chat, shown) + unanswered, moves, ending)
    if shown != turns:
        made.hidden["unmasked_messages"] = messages_of(chat, turns) + unanswered
    if unanswered:
        # Not among the `moves`, each of which the metrics pair with the reply that it drew.
        made.metadata["last_message"] = "unanswered"
        made.hidden["unanswered_move"] = chat.turns[-1]["move"]
    item = Item(
        study_id=study.id,
        key=own_id,
        source_id=own_id,
        model=made.model,
        cluster=made.cluster,
        domain=brief.domain,
        meta=made.metadata,
        reference=made.hidden.get("reference", {}),
        position=random.random(),
    )
    session.add(item)
    session.flush()
    session.add(ItemText(item_id=item.id, content=made.content, hidden=made.hidden))
    retally_item(session, study, item)
    (lease,) = grant(desk, [item.id])
    lease.claimed_at = 0  # The card shows the oldest claim first.
    chat.state, chat.item_id = "finished", item.id
    record(session, study, "chat", "Finished a live chat", desk.rater.id)
