"""Every page, as every kind of visitor, with the menu bypassed."""

import pytest

from annotate.web.navigation import PAGES

FOR_ANNOTATORS = {"label", "chat"}
FOR_ADJUDICATORS = FOR_ANNOTATORS | {"adjudicate"}
OF_THE_SITE = {"home", "import_file", "generate", "playground", "models", "runs"}
REFUSALS = ("You have no access", "You are signed out", "This page is for researchers")


@pytest.mark.slow
def test_each_visitor_reaches_their_own_pages_and_no_other(study, tokens, open_page):
    every_page = {page.module for page in PAGES if not page.is_group}
    allowed = {
        "annotator": FOR_ANNOTATORS,
        "adjudicator": FOR_ADJUDICATORS,
        "researcher": every_page,
        "outsider": OF_THE_SITE,
    }
    for visitor, token in tokens.items():
        reached = set()
        for module in every_page:
            page = open_page(module, study.name, token)
            if any(error.value.startswith(REFUSALS) for error in page.error):
                assert len(page.main.children) == 1, (visitor, module)
            else:
                reached.add(module)
            if visitor not in ("annotator", "adjudicator", "researcher"):
                sent = "".join(str(getattr(element, "proto", "")) for element in page.main)
                assert "secret" not in sent, (visitor, module)
        assert reached == allowed.get(visitor, set()), visitor
