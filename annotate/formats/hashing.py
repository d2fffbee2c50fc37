"""Ids for what a file gives none."""

import hashlib
import json
from typing import Any


def text_hash(text: str) -> str:
    """The id of a prompt set (from its dual-use prompt), or the cluster of a prompt or opener."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def content_hash(content: Any) -> str:
    return text_hash(json.dumps(content, sort_keys=True))
