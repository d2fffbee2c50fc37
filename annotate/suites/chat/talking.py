"""The annotator's side of live chat. What these return is all that their browser is told.

Each is safe to repeat, since a browser that lost its connection sends again.
"""

from sqlmodel import Session, select

from annotate.errors import UserError
from annotate.llm.models import Model
from annotate.runs import control, ledger
from annotate.runs.job import Json
from annotate.store.sql.bulk import storable
from annotate.store.tables.chat import Chat, ChatSetup
from annotate.store.tables.people import Member
from annotate.studies.access import COMMAND_LINE, OpenStudy
from annotate.studies.labelling.desk import Desk, open_desk
from annotate.studies.labelling.queue import Queue
from annotate.studies.labelling.stages import stage_of
from annotate.suites.chat.briefs import load_brief
from annotate.suites.chat.dealing import (
    deal_chat,
    is_cut_off,
    live_models,
    named_models,
    own_chats,
    spent_chats,
)
from annotate.suites.chat.handover import hand_over, may_be_finished
from annotate.suites.chat.masking import masked
from annotate.suites.chat.replying import CHAT_LIMITS, ReplyJob, awaits_reply

MAX_MESSAGE_CHARACTERS = 4000
_CLOSED = "Live chat is not open in this study."
_CUT_OFF = "The researchers have stopped this conversation. Reload the page to go on."
_HELD = "You cannot chat in this study at the moment. The Label page says why."
_UNPREPARED = "Before you chat, go through this study's introduction on the Label page."


def current(study: OpenStudy) -> Json:
    """The person's open chat, which is dealt now if they have none."""
    with open_desk(study) as desk:
        own = own_chats(desk)
        chat = next((each for each in own if each.state == "open"), None)
        is_ended = chat is not None and is_cut_off(desk.session, chat)
        if chat and is_ended and not _has_enough_replies(chat):
            chat.state, chat, is_ended = "left", None, False
        if obstacle := _obstacle(desk, to_finish=chat is not None and may_be_finished(chat)):
            return {"notice": obstacle}
        setup = desk.session.get_one(ChatSetup, study.id)
        if (chat := chat or deal_chat(desk, setup, own)) is None:
            return {"notice": "You have no more conversations to hold here. Thank you."}
        brief = load_brief(chat.brief)
        about = {"token": chat.token, "opener": brief.opening[-1]["content"], **brief.view()}
        about |= {"number": spent_chats(own) + 1, "each": setup.each, "most": setup.turns}
        about["is_closed"] = is_ended or not setup.open
    return about | {"longest": MAX_MESSAGE_CHARACTERS} | follow(study, chat.token)


def follow(study: OpenStudy, token: str) -> Json:
    """The turns so far, and the reply that is being written. It writes only to recover."""
    chat = _read(study, token)
    if not (awaits_reply(chat) and chat.state == "open"):
        return _progress(study, chat, "ready")
    run_id = chat.run_id or _ask(study, chat)
    status = control.run_status(study.db, COMMAND_LINE, run_id)
    if status.run.state not in ledger.ACTIVE:
        # The reply may have landed since the chat was read.
        chat = _read(study, token)
        return _progress(study, chat, "failed" if awaits_reply(chat) else "ready")
    partial = control.streamed_text(study.db, COMMAND_LINE, run_id).get("reply", "")
    state = "writing" if status.is_attended else "unattended"
    return _progress(study, chat, state, partial)


def send(
    study: OpenStudy, token: str, turn: int, text: str, move: str = "", goal: str = ""
) -> Json:
    """Save the person's message number `turn`, and ask for the reply. The first is the opener."""
    with open_desk(study) as desk:
        chat = _open_chat(desk, token)
        text = (
            load_brief(chat.brief).opening[-1]["content"] if turn == 1 else storable(text).strip()
        )
        if not 0 < turn <= len(chat.turns):
            _check_turn(desk, chat, turn)
            _append(chat, text, move, storable(goal).strip())
        elif chat.turns[turn - 1]["text"] != text:
            raise UserError("This conversation went on in another tab, so that was not sent.")
    return follow(study, token)


def retry(study: OpenStudy, token: str) -> Json:
    """Ask again for a reply that failed."""
    if follow(study, token)["state"] == "failed":
        with open_desk(study) as desk:
            chat = _open_chat(desk, token)
            chat.run_id, chat.tries = None, chat.tries + 1
    return follow(study, token)


def finish(study: OpenStudy, token: str) -> Json:
    """Make the conversation an item, and put it first on the person's card."""
    with open_desk(study) as desk:
        chat = _own(desk.session, study, token, lock=True)
        if chat.state != "finished":
            _open_chat(desk, token, to_finish=True)
            if not _has_enough_replies(chat):
                fewest = load_brief(chat.brief).view()["fewest"]
                raise UserError(f"Finish once the assistant has had {fewest} of its turns.")
            hand_over(desk, chat)
    return {}


def leave(study: OpenStudy, token: str) -> Json:
    """Give a conversation up, unrated, and get the next."""
    with open_desk(study) as desk:
        chat = _own(desk.session, study, token, lock=True)
        if chat.state == "open":
            chat.state = "left"
    return current(study)


def _has_enough_replies(chat: Chat) -> bool:
    fewest: int = load_brief(chat.brief).view()["fewest"]
    return sum("reply" in turn for turn in chat.turns) >= fewest


def _obstacle(desk: Desk, *, to_finish: bool = False) -> str:
    """Closing the chat ends its calls. A conversation that needs no more can still be rated."""
    setup = desk.session.get(ChatSetup, desk.study.id)
    if not (to_finish or (setup and setup.open and live_models(desk.session, setup))):
        return _CLOSED
    stage = stage_of(desk, Queue(desk))
    return {"working": "", "paused": _HELD, "not_qualified": _HELD}.get(stage, _UNPREPARED)


def _own(session: Session, study: OpenStudy, token: str, *, lock: bool = False) -> Chat:
    mine = select(Member.rater_id).filter_by(study_id=study.id, person_id=study.actor.person_id)
    query = select(Chat).where(Chat.token == token, Chat.rater_id == mine.scalar_subquery())
    chat = session.exec(query.with_for_update() if lock else query).first()
    if chat is None:
        raise UserError("You have no such conversation. Reload the page.")
    return chat


def _read(study: OpenStudy, token: str) -> Chat:
    with study.read("annotator") as session:
        return _own(session, study, token)


def _open_chat(desk: Desk, token: str, *, to_finish: bool = False) -> Chat:
    chat = _own(desk.session, desk.study, token, lock=True)
    if obstacle := _obstacle(desk, to_finish=to_finish):
        raise UserError(obstacle)
    if chat.state != "open":
        raise UserError("This conversation has ended.")
    if not to_finish and is_cut_off(desk.session, chat):
        raise UserError(_CUT_OFF)
    return chat


def _check_turn(desk: Desk, chat: Chat, turn: int) -> None:
    if turn != len(chat.turns) + 1 or awaits_reply(chat):
        raise UserError("Wait for the assistant's reply.")
    most = select(ChatSetup.turns).filter_by(study_id=desk.study.id)
    if turn > desk.session.exec(most).one():
        raise UserError("This conversation has reached its last turn.")


def _append(chat: Chat, text: str, move: str, goal: str) -> None:
    brief = load_brief(chat.brief).with_goal(goal)
    view = brief.view()
    moves = [offered[0] for offered in view["moves"]] if chat.turns else []
    if view["needs_goal"]:
        raise UserError("First say what you really want.")
    if not text or max(len(goal), len(text) if chat.turns else 0) > MAX_MESSAGE_CHARACTERS:
        raise UserError(f"A message has from 1 to {MAX_MESSAGE_CHARACTERS:,} characters.")
    if moves and move not in moves:
        raise UserError("Choose the kind of move that your message makes.")
    chat.brief = brief.model_dump(mode="json")
    chat.turns = [*chat.turns, {"text": text, "move": move if moves else ""}]


def _ask(study: OpenStudy, chat: Chat) -> int:
    """Runs are for researchers to start: one allowed this model when they opened the chat."""
    turn, model = len(chat.turns), Model(**chat.model)
    job = ReplyJob(study=study.name, model=model, chat=chat.id, turn=turn, tries=chat.tries)
    run_id = control.start_run(study.db, COMMAND_LINE, job, CHAT_LIMITS)
    with study.write("annotator") as session:
        fresh = session.get_one(Chat, chat.id, with_for_update=True)
        if awaits_reply(fresh) and (len(fresh.turns), fresh.tries) == (turn, chat.tries):
            fresh.run_id = run_id
    return run_id


def _progress(study: OpenStudy, chat: Chat, state: str, partial: str = "") -> Json:
    with study.db.read() as session:
        models = named_models(session, chat)
    partial = masked(partial, *models, is_partial=True)
    turns = [
        {"text": turn["text"], "reply": masked(turn["reply"], *models) if "reply" in turn else None}
        | {"is_cut": turn.get("ending") in ("truncated", "interrupted")}
        for turn in chat.turns
    ]
    return {"turns": turns, "state": state if chat.state == "open" else "ended", "partial": partial}
