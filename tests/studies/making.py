"""Small studies, and people who label them through the card's own calls."""

import itertools

from annotate.formats.records import Batch, ItemRecord
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.importing import import_batch
from annotate.studies.labelling import claiming, saving, stages
from annotate.studies.people.members import invite
from annotate.studies.people.sign_in import actor_for, redeem
from annotate.tasks import load_task

_numbers = itertools.count(1)


def response_item(number, **fields):
    content = {"prompt": f"Prompt {number}", "response": f"Response {number}"}
    return ItemRecord(f"r{number}", f"r{number}", content, f"row {number}", **fields)


def make_study(db, items=3, task="response", name="study", **settings):
    """`items` is a list of records, or a number of made-up responses."""
    records = [response_item(n) for n in range(items)] if isinstance(items, int) else items
    task = load_task(task) if isinstance(task, str) else task
    import_batch(db, COMMAND_LINE, name, Batch("test", task, records), **settings)
    return open_study(db, COMMAND_LINE, name)


class Labeller:
    """An invited, signed-in person who has read the guidelines."""

    def __init__(self, study, name, role="annotator", mode="label", same_as=None):
        self.db, self.study_name, self.name, self.mode = study.db, study.name, name, mode
        self.token, _ = redeem(study.db, invite(study, name, role, same_as=same_as))
        stages.accept(self.study, guidelines=study.task_version)

    @property
    def study(self):
        return open_study(self.db, actor_for(self.db, self.token), self.study_name, "annotator")

    def claim(self, tab=""):
        return claiming.claim(self.study, self.mode, tab)

    def cards(self):
        return self.claim()["cards"]

    def save(self, card, *values, **fields):
        """Answer the card's first questions with `values`, in order."""
        number = next(_numbers)
        answers = {slot["id"]: str(v) for slot, v in zip(card["slots"], values, strict=False)}
        fields = {"id": f"s{number}", "sequence": number, "answers": answers, **fields}
        return saving.save(self.study, saving.Answer(token=card["token"], **fields), self.mode)

    def label_all(self, *values):
        """Give every item that is left the same answers, and return their cards."""
        labelled = []
        while cards := self.cards():
            for card in cards:
                self.save(card, *(values or ("A1", 1, 0)))
            labelled += cards
        return labelled
