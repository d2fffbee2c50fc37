"""The known forms of file. A new one is a module here, and a line in `FORMS`."""

from annotate.formats.forms import chats, clarify_mt, in3, prompt_sets, recovery, scored
from annotate.formats.reading import Form, Reading, Request
from annotate.formats.table import Table

FORMS: tuple[Form, ...] = (
    scored.read,
    prompt_sets.read,
    clarify_mt.read,
    in3.read,
    recovery.read,
    chats.read,
)


def recognise(table: Table, request: Request) -> Reading:
    readings = (form(table, request) for form in FORMS)
    return next((reading for reading in readings if reading), Reading("Table", table))
