"""Add, edit, test and remove the models that runs may use."""

import streamlit as st

from annotate.api.access import Actor, roles_by_study
from annotate.api.models import (
    EXAMPLE_HOSTED,
    LOCAL_PREFIX,
    RECOMMENDED_LOCAL,
    AddressOptions,
    Model,
)
from annotate.web.context import database, done, explained, workspace_of
from annotate.web.controls import option_inputs
from annotate.web.navigation import link_to, link_to_benchmarks
from annotate.web.text import escape
from annotate.web.widgets.runs import explain_set_up, run_progress

_HOSTED, _SERVER, _LOCAL = "Hosted, with a key", "A server of yours", "On this machine"
_EXAMPLES = {_HOSTED: EXAMPLE_HOSTED, _SERVER: "qwen3:8b", _LOCAL: RECOMMENDED_LOCAL}
_HINTS = {
    _HOSTED: "Any model that LiteLLM knows, as PROVIDER/NAME. Its key stays in the environment or "
    "in `.env`, under the provider's usual name.",
    _SERVER: "Ollama, vLLM, llama.cpp, or any other server that speaks OpenAI's protocol.",
    _LOCAL: "A Hugging Face chat model, or a folder. It needs `./run install-local`, and is "
    "downloaded on first use.",
}
_ADDRESS = {_HOSTED: ["key_env"], _SERVER: ["api_base", "key_env"], _LOCAL: []}
_EDIT_HINT = "Stopped runs take the change when you resume them, and open chats at once."
_EDITING = "model-being-edited"


def show(actor: Actor) -> None:
    st.caption("Every researcher may use these. Study text is sent to them, and to nowhere else.")
    models = workspace_of(actor).saved_models()
    if not models:
        explain_set_up(actor)
    for model in models:
        _show_model(actor, model)
    if models and _is_in_own_study(actor):
        with st.container(horizontal=True):
            link_to_benchmarks("models")
            link_to("judges", "Use one as a judge")
    if actor.owner and st.session_state.get(_EDITING) not in [model.label for model in models]:
        st.header("Add a model")
        _model_form(actor, st.radio("Where it runs", list(_HINTS), horizontal=True))
    elif models and not actor.owner:
        st.caption("Only the owner of this installation adds, edits or removes models.")


def _show_model(actor: Actor, model: Model) -> None:
    test_key = f"test-{model.model_dump_json()}"
    is_edited = actor.owner and st.session_state.get(_EDITING) == model.label
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            key = f"key in {model.key_env}" if model.key_env else ""
            facts = (model.name * (model.name != model.label), model.place, key, model.price_words)
            described = escape(" · ".join(filter(None, facts)))
            st.markdown(f"**{escape(model.label)}**  \n{described}", width="stretch")
            if st.button("Test", key=f"test-{model.label}"):
                st.session_state[test_key] = workspace_of(actor).test_model(model, wait=False).id
            if actor.owner:
                editing = {_EDITING: None if is_edited else model.label}
                label = "Cancel" if is_edited else "Edit"
                change = st.session_state.update
                st.button(label, key=f"edit-{model.label}", on_click=change, args=(editing,))
            if actor.owner and st.button("Remove", key=f"remove-{model.label}"):
                workspace_of(actor).remove_model(model.label)
                st.session_state.pop(_EDITING, None)
                done(f"Removed {model.label}.")
        if model.retirement:
            st.warning(escape(model.retirement))
        if is_edited:
            kind = _SERVER if model.api_base else _LOCAL if model.is_local else _HOSTED
            _model_form(actor, kind, model)
        if run_id := st.session_state.get(test_key):
            run_progress(actor, run_id)


def _is_in_own_study(actor: Actor) -> bool:
    return roles_by_study(database(), actor).get(st.session_state.get("study", "")) == "researcher"


def _model_form(actor: Actor, kind: str, old: Model | None = None) -> None:
    """Draw the form that adds a model, or that edits `old`."""
    was = old.model_dump() if old else {}
    key = f"edit-form-{old.label}" if old else f"add-{kind}"
    with st.form(key, border=not old):
        st.caption(_EDIT_HINT if old else _HINTS[kind])
        left, right = st.columns(2)
        name = left.text_input("Model", was.get("name", ""), placeholder=_EXAMPLES[kind])
        below_name = left.empty()
        alias = right.text_input(
            "Save as", was.get("alias", ""), placeholder="The model's own name", disabled=bool(old)
        )
        address: AddressOptions = {}
        prices: list[float | None] = [was.get("input_price"), was.get("output_price")]
        for column, setting in zip((left, right), _ADDRESS[kind], strict=False):
            with column:
                address |= option_inputs(AddressOptions, key, was, only=[setting])
        below_address = left.empty()
        if kind != _LOCAL:
            prices = [
                column.number_input(
                    f"US dollars for a million {side} tokens",
                    0.0,
                    value=was.get(f"{side}_price"),
                    format="%g",
                    placeholder="The listed price, if any",
                )
                for column, side in zip(st.columns(2), ("input", "output"), strict=True)
            ]
        if not st.form_submit_button("Save", type="primary"):
            return
    lacks_address = kind == _SERVER and not address["api_base"]
    if lacks_address:
        below_address.error("Give the server's address.")
    if not name.strip():
        below_name.error("Give the model's name.")
    if lacks_address or not name.strip():
        return
    with explained():
        saved = workspace_of(actor).add_model(
            old.alias if old else alias.strip(),
            LOCAL_PREFIX + name.strip().removeprefix(LOCAL_PREFIX) if kind == _LOCAL else name,
            api_base=address.get("api_base"),
            key_env=address.get("key_env"),
            input_price=prices[0],
            output_price=prices[1],
            temperature=was.get("temperature"),
            max_tokens=was.get("max_tokens"),
            replace=bool(old),
        )
        st.session_state.pop(_EDITING, None)
        done(f"Saved {saved.label}. Test it next.")
