"""What the Import page says of a whole release, and its offer to reproduce the results."""

import io

import streamlit as st

from annotate.api.access import Actor
from annotate.api.importing import ReleaseBatch, Upload
from annotate.web.context import workspace_of
from annotate.web.text import escape
from annotate.web.theme import table_height


def describe_release(actor: Actor, upload: Upload, batch: ReleaseBatch) -> None:
    st.info(
        escape(
            f"This is {batch.source}, and its checksums hold. "
            "The new study gets its settings, its gold and its judges."
        ),
        icon=":material/inventory_2:",
    )
    if not st.button(
        "Reproduce its results",
        icon=":material/fact_check:",
        help="Computes its tables again from its data, and says what differs. Nothing is saved.",
    ):
        return
    file = io.BytesIO(upload.data)
    file.name = upload.name
    with st.spinner("Computing its results again…"):
        found = workspace_of(actor).reproduce(file)
    verdict = escape(found.text.partition("\n")[0])
    if found["reproduced"]:
        st.success(verdict, icon=":material/check:")
        return
    st.warning(verdict, icon=":material/warning:")
    rows = found.to_frame().rename(columns=str.capitalize)
    st.dataframe(rows, hide_index=True, height=table_height(len(rows), 8))
