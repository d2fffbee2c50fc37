"""Optional sign-in through an identity provider, by way of Streamlit's `st.login`.

The provider only vouches for an address. That is exchanged for one of our own sign-ins, so the
card's routes, expiry and revoking work as they do for a link.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import streamlit as st

from annotate.api.access import SignIns
from annotate.errors import SignedOutError, UserError
from annotate.web.context import database

_VARIABLES = {
    "server_metadata_url": "ANNOTATE_OIDC_METADATA_URL",
    "client_id": "ANNOTATE_OIDC_CLIENT_ID",
    "client_secret": "ANNOTATE_OIDC_CLIENT_SECRET",
}
_PROMPT = "ANNOTATE_OIDC_PROMPT"
_TRUSTED_ISSUER = "ANNOTATE_OIDC_TRUSTED_ISSUER"


def is_enabled() -> bool:
    return any(os.environ.get(variable) for variable in _VARIABLES.values())


def streamlit_secrets(base_url: str) -> dict[str, Any] | None:
    if not is_enabled():
        return None
    if missing := [variable for variable in _VARIABLES.values() if not os.environ.get(variable)]:
        raise UserError(f"OIDC sign-in is half set up. Set {' and '.join(missing)} too.")
    auth: dict[str, Any] = {key: os.environ[variable] for key, variable in _VARIABLES.items()}
    if (prompt := os.environ.get(_PROMPT)) is not None:
        # Streamlit asks for `select_account`, which some providers reject. Authlib leaves out an
        # empty list, and would send an empty text.
        auth["client_kwargs"] = {"prompt": prompt.strip() or []}
    # Derived from the client secret, so that all app processes share it without storing it.
    cookie_secret = hashlib.sha256(f"cookie/{auth['client_secret']}".encode()).hexdigest()
    callback = f"{base_url.rstrip('/')}/oauth2callback"
    return {"auth": auth | {"redirect_uri": callback, "cookie_secret": cookie_secret}}


def offer() -> None:
    """Show the sign-in button, or finish a sign-in that the provider has just confirmed."""
    if not st.user.get("is_logged_in"):
        st.button("Sign in with your organisation", type="primary", on_click=st.login)
        return
    st.button("Use another account", on_click=st.logout)
    address = SignIns(database()).path_for(vouched_address(st.user))
    st.html(
        f"<script>location.replace({json.dumps(address)})</script>", unsafe_allow_javascript=True
    )


def vouched_address(claims: Mapping[str, Any]) -> str:
    """Return the email address in a provider's claims, or raise SignedOutError.

    The provider must have verified it. Only the trusted issuer may leave that unsaid.
    """
    verified, issuer = claims.get("email_verified"), str(claims.get("iss", "")).rstrip("/")
    is_trusted = bool(issuer) and issuer == os.environ.get(_TRUSTED_ISSUER, "").strip().rstrip("/")
    if verified is None and not is_trusted:
        raise SignedOutError(
            "Your provider has not verified your address, so use a personal link. If its "
            f"addresses can be trusted, whoever runs this app can set {_TRUSTED_ISSUER}."
        )
    if verified not in (None, True, "true"):
        raise SignedOutError("Your provider has not verified your address, so use a personal link.")
    if not claims.get("email"):
        raise SignedOutError(
            "Your provider sent no `email` claim, so use a personal link. Whoever runs this app "
            "can add that claim to its registration."
        )
    return str(claims["email"])
