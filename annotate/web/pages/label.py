from annotate.studies.access import OpenStudy
from annotate.web.card_component import show_card


def show(study: OpenStudy) -> None:
    show_card(study, "label")
