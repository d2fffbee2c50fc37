"""Its task, metrics, file dialect, plot, export and run."""

import altair as alt
import numpy as np

from annotate.formats.reading import Reading
from annotate.formats.writing.writers import Sheet
from annotate.llm.models import Model
from annotate.metrics.model import Metric, Observed, Units, asks
from annotate.reports.layout.document import Figure
from annotate.runs.job import Job, Unit
from annotate.studies.exports import Export
from annotate.tasks import parse_task

TASK = parse_task(
    """
    name: courtesy
    show: [{field: letter}]
    questions: [{name: polite, text: "Is it polite?", options: [{value: yes}, {value: no}]}]
    """
)


class Courtesy:
    title = "Courtesy"

    @staticmethod
    def fits(task):
        return asks(task, polite=("yes", "no"))

    def __init__(self, dataset, thresholds):
        self.letters = Units("letter", np.arange(len(dataset.items)))

    def observe(self, labels):
        metric = Metric("polite_rate", "Polite", "The share that is polite.", "All", by=("tone",))
        yield Observed(metric, self.letters, labels.equals("polite", "yes")[:, 0])

    def notes(self, gold):
        return []


def read(table, request):
    if not table.has("salutation", "body"):
        return None
    rows = [
        {"letter": f"{row.pop('salutation')}, {row.pop('body')}", **row}
        for _, row in table.rows("salutation", "body")
    ]
    return Reading("Letters", table.with_rows(rows), TASK)


def plots(results, sources):
    if "polite_rate" in results.metrics:
        yield Figure("courtesy", "Courtesy", "", lambda: alt.Chart().mark_point())


def letters(contents):
    rows = sorted([item.content["letter"]] for item in contents.items.values())
    return Sheet({"letter": "text"}, rows, len(rows))


class WriteJob(Job):
    model: Model

    def title(self):
        return "Write a letter"

    def plan(self, db, actor):
        return [Unit("letter", {})]

    def work(self, calls, payload):
        return {"text": calls.text("letter", self.model, [{"role": "user", "content": "Write."}])}

    def finish(self, db, actor, outcomes):
        return outcomes[0].result["text"]


EXPORT = Export("Letters", "Each letter.", letters, ("csv",), ("courtesy",))
