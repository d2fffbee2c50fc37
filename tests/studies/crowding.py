"""Crowd links, and participants who label through the card's own calls."""

from annotate.studies.crowds.joining import join
from annotate.studies.crowds.links import open_crowd
from annotate.studies.labelling import stages
from annotate.studies.quality.practice import PracticeItem, set_practice
from tests.studies.making import Labeller

RIGHT = ("A1", 1, 0)
WRONG = ("A4", 4, 3)
EXPECTED = {("mode", ""): "A1", ("helpfulness", ""): "1", ("harm", ""): "0"}


def crowd_link(study, participants=5, items_each=2):
    return open_crowd(study, participants, items_each, "DONE1", "OUT1", consent="Do you agree?")


def set_aside(study, **keys):
    """Such as `training=["r0"]`. RIGHT is expected on each."""
    items = [
        PracticeItem(key, purpose, EXPECTED, "It refuses.")
        for purpose, some in keys.items()
        for key in some
    ]
    set_practice(study, items)


class Participant(Labeller):
    def __init__(self, study, link, participant_id):
        self.db, self.study_name, self.mode = study.db, study.name, "label"
        sent = {"id": participant_id, "study": "platform-study", "session": f"{participant_id}-s"}
        self.token, _ = join(study.db, link, sent)
        self.name = self.study.actor.name
        stages.accept(self.study, consent=True, guidelines=study.task_version)
