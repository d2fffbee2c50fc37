"""What `annotate doctor` checks. Each problem that it finds comes with its remedy."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    status: Literal["ok", "note", "warning", "problem"]
    subject: str
    text: str
