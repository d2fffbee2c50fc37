"""What pages and routes share: the database being served, the cookie's name and addresses."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from annotate.api.access import Database, Mode


@dataclass(frozen=True)
class Site:
    db: Database
    base_url: str | None = None
    """The public address, where a proxy hides it from the app."""


_current: list[Site] = []


def set_site(site: Site) -> None:
    _current[:] = [site]


def site() -> Site:
    return _current[0]


def cookie_name(headers: Mapping[str, str]) -> str:
    """Name the sign-in cookie by the port, since browsers share cookies between a host's ports."""
    port = headers.get("host", "").rpartition(":")[2]
    return f"annotate_{port}" if port.isdigit() else "annotate"


def card_address(study: str, mode: Mode, *, researcher: bool = False) -> str:
    """Return the path of the page on which someone labels or adjudicates in a study."""
    # Label is an annotator's first page, and Streamlit serves a first page only at the root.
    page = mode if researcher or mode == "adjudicate" else ""
    return f"/{page}?{urlencode({'study': study})}"
