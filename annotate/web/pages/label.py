from annotate.api.access import OpenStudy
from annotate.web.widgets.card import show_card


def show(study: OpenStudy) -> None:
    show_card(study, "label")
