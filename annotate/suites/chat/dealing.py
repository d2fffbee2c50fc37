"""Which chat a person has, and which they get next."""

import random
import secrets
from collections import Counter

from sqlmodel import Session, col, select

from annotate.llm.models import Model
from annotate.runs.saved_models import is_removed
from annotate.runs.withdrawals import withdrawn_texts
from annotate.store.tables.chat import Chat, ChatSetup
from annotate.store.tables.studies import Item, Study
from annotate.studies.labelling.desk import Desk
from annotate.suites.chat.briefs import load_brief, texts_held

_WITHDRAWN: dict[str, tuple[int, set[str]]] = {}
"""By a study's secret."""


def own_chats(desk: Desk) -> list[Chat]:
    query = select(Chat).filter_by(rater_id=desk.rater.id).order_by(col(Chat.id))
    return list(desk.session.exec(query))


def spent_chats(chats: list[Chat]) -> int:
    """One that was left before its first message cost nothing, and does not count."""
    return sum(chat.state != "open" and bool(chat.turns) for chat in chats)


def live_models(session: Session, setup: ChatSetup) -> list[Model]:
    """Without any that the owner has removed since the chat was opened."""
    models = (Model(**stored) for stored in setup.models)
    return [model for model in models if not is_removed(session, model)]


def named_models(session: Session, chat: Chat) -> list[Model]:
    """Those whose names are masked: the same for every conversation of the study."""
    stored = select(ChatSetup.models).filter_by(study_id=chat.study_id)
    return [Model(**model) for model in (*session.exec(stored).one(), chat.model)]


def withdrawn_briefs(session: Session, setup: ChatSetup) -> set[str]:
    """The `text_id` of each that was withdrawn, here or in the study that it came from."""
    studies = {setup.study_id, *(stored.get("source", setup.study_id) for stored in setup.briefs)}
    return {text for study in studies for text in _withdrawn_in(session, study)}


def _withdrawn_in(session: Session, study_id: int) -> set[str]:
    """Kept until its briefs change, since finding them reads every item and each message asks."""
    items = select(Item.id, Item.withdrawn, Item.text_revision).filter_by(study_id=study_id)
    if session.exec(items.where(Item.withdrawn).limit(1)).first() is None:
        return set()
    secret = session.get_one(Study, study_id).secret
    givers = items.where(~col(Item.key).startswith("chat-")).order_by(col(Item.id))
    state = hash(tuple(map(tuple, session.exec(givers))))
    if _WITHDRAWN.get(secret, (None,))[0] != state:
        _WITHDRAWN[secret] = (state, withdrawn_texts(session, study_id, texts_held))
    return _WITHDRAWN[secret][1]


def is_cut_off(session: Session, chat: Chat) -> bool:
    """Whether it may make no more calls, because its model was removed or its brief withdrawn."""
    if is_removed(session, Model(**chat.model)):
        return True
    setup = session.get_one(ChatSetup, chat.study_id)
    return load_brief(chat.brief).text_id in withdrawn_briefs(session, setup)


def deal_chat(desk: Desk, setup: ChatSetup, own: list[Chat]) -> Chat | None:
    """The least played brief that is new to this person, and the model that has had it least."""
    seen, avoid = {chat.brief_id for chat in own}, desk.preferences.avoid
    briefs = [brief for stored in setup.briefs for brief in load_brief(stored).variants()]
    briefs = [brief for brief in briefs if brief.id not in seen and brief.domain not in avoid]
    withdrawn = withdrawn_briefs(desk.session, setup)
    briefs = [brief for brief in briefs if brief.text_id not in withdrawn]
    if not briefs or spent_chats(own) >= setup.each:
        return None
    dealt = select(Chat.brief_id, Chat.model).where(Chat.study_id == desk.study.id)
    played = [
        (brief_id, Model(**model).label)
        for brief_id, model in desk.session.exec(dealt.where(Chat.state != "left"))
    ]
    pairs, by_brief = Counter(played), Counter(brief_id for brief_id, _ in played)
    by_model = Counter(label for _, label in played)
    brief = min(briefs, key=lambda each: (by_brief[each.id], random.random()))
    # Among the least used, never strictly in turn: a person could follow the alternation.
    model = min(
        live_models(desk.session, setup),
        key=lambda m: (pairs[brief.id, m.label], by_model[m.label] + 3 * random.random()),
    )
    chat = Chat(
        study_id=desk.study.id,
        rater_id=desk.rater.id,
        token=secrets.token_hex(10),
        model=model.model_dump(mode="json"),
        brief_id=brief.id,
        brief=brief.model_dump(mode="json"),
    )
    desk.session.add(chat)
    desk.session.flush()
    return chat
