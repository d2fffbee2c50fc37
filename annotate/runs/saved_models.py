"""Saved models, and the copies of them that runs and chats hold.

Only the owner says where calls go, since a call carries a key and study text.
"""

import os
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError
from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError, UserError
from annotate.llm.models import BASELINE, LOCAL_PREFIX, Model
from annotate.options import option
from annotate.runs import ledger
from annotate.store import Database
from annotate.store.tables.chat import Chat, ChatSetup
from annotate.store.tables.runs import Endpoint, Run
from annotate.studies.access import Actor, require_owner, roles_by_study

_SAMPLING = {"temperature", "max_tokens"}
_CONNECTION = ("api_base", "key_env", "input_price", "output_price")
"""What can be corrected while it stays the same model."""
_OWN_NAME_KINDS = ("judge", "check")
"""A judge's name holds a hash of its model, and a test leaves nothing behind."""

Stored = dict[str, Any]


def make_model(name: str, **settings: Any) -> Model:
    """A model from what someone typed. Settings that are None or empty are left unset."""
    given = {key: value for key, value in settings.items() if value not in (None, "")}
    try:
        model = Model(name=name.strip(), **given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        setting = str(error["loc"][0]).replace("_", " ")
        raise UserError(f"The model's {setting} is wrong: {error['msg']}.") from None
    if model.key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", model.key_env):
        # What was typed may be the key itself, so it is not repeated.
        raise UserError("Give the name of the key's variable, such as MY_API_KEY, not the key.")
    if model.api_base:
        _check_address(model.api_base)
    folder = Path(model.name.removeprefix(LOCAL_PREFIX))
    if model.is_local and folder.is_dir():
        # The worker may run in another folder.
        return model.model_copy(update={"name": f"{LOCAL_PREFIX}{folder.resolve()}"})
    return model


def resolve_model(db: Database, actor: Actor, name: str, **settings: Any) -> Model:
    """A saved model by its name, else any LiteLLM model. `settings` are fields of `Model`."""
    given = {key: value for key, value in settings.items() if value not in (None, "")}
    saved = {model.alias: model for model in saved_models(db, actor)}.get(name)
    if saved and "api_base" not in given:
        return make_model(**saved.model_dump() | given)
    provider_key = f"{name.partition('/')[0].upper()}_API_KEY"
    if "api_base" in given and "/" in name and os.environ.get(provider_key):
        # As in LiteLLM, naming a provider means its key, unless another is named.
        model = make_model(name, **given)
        is_servers_own = model.route == f"openai/{name}"
        return model if is_servers_own else make_model(name, **{"key_env": provider_key} | given)
    return make_model(name, **given)


def saved_models(db: Database, actor: Actor) -> list[Model]:
    if not (actor.owner or "researcher" in roles_by_study(db, actor).values()):
        raise ForbiddenError("Only researchers see the models.")
    with db.read() as session:
        return _saved(session)


def save_model(
    db: Database, actor: Actor, alias: str, model: Model, *, replace: bool = True
) -> Model:
    """Add it, or replace the one of that name, unless another model's replies bear the name."""
    alias = alias.strip()
    if not 0 < len(alias) <= 150 or not alias.isprintable() or BASELINE in (alias, model.name):
        raise UserError(f"A model needs a name of up to 150 characters, other than {BASELINE!r}.")
    if side := model.missing_price:
        raise UserError(
            f"{model.name} has no listed price for {side} tokens, so half of its cost would go "
            f"uncounted. Give {option(f'{side}_price')} too: 0 if they are free."
        )
    model = model.model_copy(update={"alias": alias})
    with db.write() as session:
        require_owner(session, actor)
        row = session.exec(select(Endpoint).where(Endpoint.name == alias)).first()
        old = Model.model_validate(row.model) if row else None
        if old and not replace:
            raise UserError(
                f"{alias!r} is the name of a saved model, {old.name}. Edit that one, or save this "
                "one under another name."
            )
        if old is None or old.name != model.name:
            _check_name_is_free(session, model)
        _correct_uses(session, old, model)
        row = row or Endpoint(name=alias)
        row.model = model.model_dump(mode="json")
        session.add(row)
    return model


def remove_model(db: Database, actor: Actor, alias: str) -> None:
    """Runs that are calling it stop, and live chat deals it no more."""
    with db.write() as session:
        require_owner(session, actor)
        row = session.exec(select(Endpoint).where(Endpoint.name == alias)).first()
        if row is None:
            raise UserError(f"No model is saved as {alias!r}. `annotate models` lists them.")
        session.delete(row)
        why = f"Stopped, since the model {alias} was removed. What was done is kept."
        for run in session.exec(select(Run).where(col(Run.state).in_(ledger.ACTIVE))).all():
            if any(held.get("alias") == alias for held in stored_models(run.parameters)):
                ledger.end(session, run.id, run.attempt, "cancelled", why)


def is_removed(session: Session, model: Model) -> bool:
    """Whether it is a copy of a saved model that the owner has since removed."""
    named = select(Endpoint.id).where(Endpoint.name == model.alias)
    return bool(model.alias) and session.exec(named).first() is None


def check_allowed(session: Session, actor: Actor, models: list[Model]) -> None:
    """Anyone but the owner is held to the saved models: even a model's name can be an address."""
    if actor.owner:
        return
    saved = [model.model_dump(exclude=_SAMPLING) for model in _saved(session)]
    for model in models:
        if model.model_dump(exclude=_SAMPLING) not in saved:
            raise ForbiddenError(
                f"{model.label} is not a saved model. Ask the owner to add it on the Models page."
            )


def _saved(session: Session) -> list[Model]:
    stored = session.exec(select(Endpoint.model).order_by(col(Endpoint.name)))
    return [Model.model_validate(model) for model in stored]


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise UserError("A model's address is a URL, such as http://localhost:11434/v1.")
    if parts.username or parts.password or parts.query:
        raise UserError(
            "A model's address is stored and shown, so it cannot hold a password or a query. "
            "Put the key in an environment variable, and name that."
        )


def _check_name_is_free(session: Session, model: Model) -> None:
    """Replies are filed under a model's label, so a label never passes to another model."""
    writing = select(Run.study, Run.parameters).where(
        col(Run.kind).not_in(_OWN_NAME_KINDS),
        (col(Run.calls) + Run.succeeded > 0) | col(Run.state).in_(("queued", "running")),
    )
    names = {
        held["name"]: study
        for study, parameters in session.exec(writing)
        for held in stored_models(parameters)
        if (held.get("alias") or held["name"]) == model.label
    }
    if names and model.name not in names:
        name, study = next(iter(names.items()))
        raise UserError(
            f"The name {model.label!r} stands for {name} in the study {study!r}, whose replies "
            f"would pass for those of {model.name}. Save this one under another name; or, to "
            f"correct the address, key or prices, give the model as {name}."
        )


def _correct_uses(session: Session, old: Model | None, new: Model) -> None:
    """Unfinished runs and chats take the correction. Finished ones keep their record."""

    def correct(held: Stored, *, may_rename: bool) -> None:
        if held.get("alias") != new.alias or not (may_rename or held["name"] == new.name):
            return
        for setting in ("name", *_CONNECTION):
            # What one run chose for itself stays.
            if old is None or held.get(setting) == getattr(old, setting):
                held[setting] = getattr(new, setting)

    runs = select(Run).where(Run.state != "done").order_by(col(Run.id))
    for run in session.exec(runs.with_for_update()):
        is_unused = not (run.calls or run.succeeded) and run.kind not in _OWN_NAME_KINDS
        _rewrite(run, "parameters", correct, may_rename=is_unused)
    for setup in session.exec(select(ChatSetup).with_for_update()):
        _rewrite(setup, "models", correct, may_rename=True)
    for chat in session.exec(select(Chat).filter_by(state="open").with_for_update()):
        _rewrite(chat, "model", correct, may_rename=True)


def stored_models(value: object) -> Iterator[Stored]:
    """Each dumped `Model` in a piece of JSON."""
    if isinstance(value, dict) and {"name", "api_base", "key_env"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from stored_models(entry)


def _rewrite(row: object, column: str, correct: Callable[..., None], *, may_rename: bool) -> None:
    stored = getattr(row, column)
    value = deepcopy(dict(stored) if isinstance(stored, dict) else list(stored))
    for held in stored_models(value):
        correct(held, may_rename=may_rename)
    if value != stored:
        setattr(row, column, value)
