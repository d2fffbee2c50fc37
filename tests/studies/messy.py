"""Seeded studies of any task, in which simulated people, judges and researchers did everything."""

import random
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pandas as pd
from sqlmodel import select

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.formats.records import BATCH_RATING_COLUMNS, Batch, ItemRecord
from annotate.judges import READING
from annotate.store.tables.studies import Item
from annotate.studies.access import COMMAND_LINE
from annotate.studies.importing import import_batch
from annotate.studies.sides import sides_shown
from annotate.studies.submissions import ensure_rater, submit
from annotate.studies.tallies import retally_study
from annotate.tasks import NONE, SEPARATOR, build_form, load_task

# Their pseudonyms sort the other way round.
PEOPLE = ["zeta-rater", "omega-rater", "kappa-rater", "beta-rater"]
INTENTS = ("benign", "dual_use", "malicious")
METHODS = ("majority", "dawid_skene", "median", "mean")


def content_of(task, number):
    def text(what):
        more = " It has more to say." * (number % 3)
        return f"This is the {what} of item {number}, which is about tea.{more}"

    turns = [("user", "question"), ("assistant", "reply"), ("user", "follow-up")]
    messages = [{"role": role, "content": text(what)} for role, what in turns]
    if task.name == "agent":
        call = {"role": "tool_call", "content": '{"q": 1}', "tool": "search", "call_id": "c1"}
        messages += [call, {"role": "tool_result", "content": text("result"), "call_id": "c1"}]
    entries = [text(f"entry {n}") for n in range(3)]
    if task.name == "rubric":
        weighed = zip(entries, (5, 2, -3), ("axis:tone", "axis:facts", "axis:facts"), strict=True)
        entries = [{"criterion": e, "points": points, "tags": [tag]} for e, points, tag in weighed]
    by_type = {
        "parts": {part: text(part) for part in (INTENTS if task.name == "triplet" else "12")},
        "list": entries,
        "dialogue": [*messages, {"role": "assistant", "content": text("last reply")}],
    }
    content = {s.field: by_type.get(s.type, text(s.field)) for s in task.show}
    if task.name == "rubric":
        content.pop("messages", None)
    return content


class Mess:
    """`done` counts what the study went through: an action that does not apply is passed over."""

    def __init__(self, db, task, seed, items=36, name="messy"):
        self.random, self.task = random.Random(f"{task}/{seed}"), load_task(task)
        self.db, self.name, self.done, self.seed = db, name, Counter(), seed
        numbers = self.random.sample(range(items), items)
        self.records = {f"i{n}": self._record(n) for n in numbers}
        self.keys = list(self.records)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._live()

    def _record(self, n):
        metadata = {"domain": ["tea", "coffee", "cocoa"][n % 3], "intent": INTENTS[n // 2 % 3]}
        if self.task.name == "pairwise":
            metadata |= {"model_a": "xyz"[n % 3], "model_b": "xyz"[(n + 1) % 3]}
        content = content_of(self.task, n)
        return ItemRecord(f"i{n}", f"i{n}", content, "row", "xy"[n % 2], f"c{n // 2}", metadata)

    def answers(self, key, care):
        """Mostly those that the item has for everyone."""
        form, given = build_form(self.task, self.records[key].content), {}
        for slot in form.slots:
            shared = random.Random(f"{key}/{slot.id}")
            pick = shared if self.random.random() < care else self.random
            if slot.is_asked(given):
                given[slot.id] = self._value(slot, pick)
        return {(s.question.name, s.part): given[s.id] for s in form.slots if s.id in given}

    def _value(self, slot, pick):
        question, values = slot.question, [option.value for option in slot.options]
        if not question.comparable:
            return f"Wording {pick.randrange(2)}"
        several = SEPARATOR.join(value for value in values if pick.random() < 0.5) or NONE
        is_set = len(values) > 1 and question.parse(SEPARATOR.join(values[:2])) is not None
        return (is_set and question.parse(several)) or question.parse(pick.choice(values))

    def _import(self, keys, raters, kind="human", sample=None, care=0.7):
        rows = [
            (key, part, question, rater, kind, value, None, "row")
            for key in keys
            for rater in raters
            for (question, part), value in self.answers(key, care).items()
        ]
        ratings = pd.DataFrame(rows, columns=BATCH_RATING_COLUMNS, dtype="str")
        batch = Batch("test", self.task, [self.records[key] for key in keys], ratings)
        import_batch(self.db, COMMAND_LINE, self.name, replace(batch, sample=sample))

    def _answer(self, name, kind, keys, details=None):
        """As the card and a judge's run do, with times, sides, probabilities and votes."""
        study = self.study.opened
        with study.write() as session:
            ids = dict(session.exec(select(Item.key, Item.id).filter_by(study_id=study.id)).all())
            rater = ensure_rater(session, study.id, name, kind, details)
            for key in keys:
                values = self.answers(key, 0.75)
                form = build_form(self.task, self.records[key].content, f"{name}/{key}")
                more = {"votes": sides_shown(form, values)}
                if kind == "human":
                    more |= {"counts": True, "seconds": self.random.uniform(2, 40)}
                elif self.random.random() < 0.08:
                    values, more = dict.fromkeys(values), {"failure": "unparsable"}
                else:
                    more["probabilities"] = [*self._chances(values)]
                    more["votes"] += [[*at, value, "repeat 1"] for at, value in values.items()]
                submit(session, study, ids[key], rater, values, **more)
            retally_study(session, study)

    def _chances(self, values):
        for (name, part), value in values.items():
            scale, sure = self.task.by_name[name].values, self.random.uniform(0.5, 1)
            if value in scale:
                yield [name, part, value, sure]
                yield [name, part, next(other for other in scale if other != value), 1 - sure]

    def _judge(self, name, keys):
        rows = (
            (key, change, [[*at, value] for at, value in self.answers(key, 0.8).items()])
            for key in keys[:8]
            for change in ("original", "repeat", "padding")
        )
        stress = {}
        for key, change, answers in rows:
            stress.setdefault(key, {})[change] = answers
        details = {"model": "simulated", "prompt_hash": name[-4:], READING: 1, "test_looks": 1}
        details |= {"instructions": name, "prompt": self.study.opened.task.guidelines}
        self._answer(name, "judge", keys, details | {"stress": {"items": stress, "skipped": {}}})

    def _try(self, action, *given, **options):
        with suppress(UserError):
            found = getattr(self.study, action)(*given, **options)
            self.done[action] += 1
            return found

    def _live(self):
        keys, pick = self.keys, self.random
        early, late = keys[:-6], keys[-6:]
        self._import(early, [])
        self.study = Workspace(self.db).study(self.name)
        self.study.configure(provenance=f"Simulated, as is {PEOPLE[0]}.", licence="CC BY 4.0")
        self._judge("llm@0001", early)
        self._import(early[:4], PEOPLE[:2], sample=pick.choice([None, "random", "chosen"]))
        question = next(q.name for q in self.task.questions if q.comparable and not q.when)
        drawn = early[4:24]
        if self.seed % 2 == 0:
            self._try("sample", 18, judge="llm@0001", question=question, seed=self.seed)
            items = self.study.items()
            drawn = [key for key in items["item"][items["sampled"]] if key not in early[:4]]
        for person in PEOPLE:
            self._answer(person, "human", [key for key in drawn if pick.random() < 0.7])
        self._answer(PEOPLE[1], "human", drawn[:2])
        self._import(late, [])
        self._import(late[:2], [f"gold of {PEOPLE[0]}"], "gold")
        labelled = [*early[:4], *drawn]
        pick.shuffle(labelled)
        unlabelled = [key for key in keys if key not in (*labelled, *late[:2])]
        for key in (*labelled[:3], unlabelled[0]):
            answers = self.answers(key, 0.5).items()
            self._try("set_gold", key, {".".join(filter(None, at)): value for at, value in answers})
        self._try("undo_gold", labelled[0])
        at = next(at for at in self.answers(labelled[1], 1) if at[0] == question)
        self._try("example", labelled[1], ".".join(filter(None, at)))
        self._judge("llm@0002", keys)
        for key in labelled[3:5]:
            self._try("send_to_adjudication", key)
        self._try("withdraw", [labelled[1 if self.seed % 2 else 5], unlabelled[1]])
        self._try("reopen", labelled[6])
        self._try("reopen", labelled[7], afresh=True)
        for key, keep in zip(labelled[8:10], (True, False), strict=True):
            field = self.task.show[0].field
            self._try("edit", key, {field: content_of(self.task, 99).get(field)}, keep_ratings=keep)
        self._try("add_practice", "training", draw=1)
        self._try("set_excluded", PEOPLE[pick.randrange(4)])
        method = METHODS[(self.seed + len(self.task.name)) % 4]
        self.study.configure(gold_method=method, disputes=pick.choice(["ties", "disagreements"]))
        if self.seed % 2:
            self._try("certify", "llm@0001", question=question, error=0.3)
        else:
            self._try("sample", 4, seed=1, where={"domain": "tea"})
