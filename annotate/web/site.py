"""What one server process serves, and how a request names its sign-in."""

from collections.abc import Mapping
from dataclasses import dataclass

from annotate.store import Database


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
    """Browsers share cookies between ports, so two apps on one machine need two names."""
    port = headers.get("host", "").rpartition(":")[2]
    return f"annotate_{port}" if port.isdigit() else "annotate"
