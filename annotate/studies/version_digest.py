"""The digest of a frozen study: of all that its figures depend on, and of no name or note."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

ITEMS_AT_ONCE = 2000
_OF_THE_STUDY = {
    "task_version, settings": "study",
    "definition": "task_version ORDER BY version",
    "id, kind, excluded, details": "rater WHERE id IN (SELECT rater_id FROM rating) ORDER BY id",
    "design": "sample ORDER BY id",
    "item_id, rater_id, action, answers, gold_method": "second_look ORDER BY id",
}
_OF_SOME_ITEMS = {
    "key, cluster, model, meta, reference, purpose, wave, origin, probability, queued, withdrawn": (
        "item WHERE id BETWEEN ? AND ? ORDER BY id"
    ),
    "content, hidden": "item_text WHERE item_id BETWEEN ? AND ? ORDER BY item_id",
    "item_id, rater_id, question, part, value": (
        "rating WHERE study_id = (SELECT id FROM study) AND item_id BETWEEN ? AND ? "
        "ORDER BY item_id, rater_id, question, part"
    ),
    "item_id, rater_id, probabilities, votes": (
        "submission WHERE item_id BETWEEN ? AND ? AND (probabilities != '[]' OR votes != '[]') "
        "ORDER BY id"
    ),
}


def digest_of(path: Path) -> str:
    """SQLite joins the rows, so that another thread can compute meanwhile."""
    found = hashlib.sha256()
    with closing(sqlite3.connect(path)) as frozen:

        def add(queries: dict[str, str], *between: int) -> None:
            for columns, rows in queries.items():
                joined = f"CAST(json_group_array(json_array({columns})) AS BLOB)"
                query = f"SELECT {joined} FROM (SELECT {columns} FROM {rows})"
                found.update(frozen.execute(query, between).fetchone()[0])

        add(_OF_THE_STUDY)
        first, last = frozen.execute("SELECT min(id), max(id) FROM item").fetchone()
        for start in range(first, last + 1, ITEMS_AT_ONCE) if first else ():
            add(_OF_SOME_ITEMS, start, start + ITEMS_AT_ONCE - 1)
    return found.hexdigest()[:12]
