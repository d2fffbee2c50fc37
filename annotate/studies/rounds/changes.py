"""What changes between one round's task and the next, and what an old answer then means."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from annotate.errors import UserError
from annotate.options import option
from annotate.stats.views import label_changes, read_anew, relabelled_task
from annotate.tasks import NONE, SEPARATOR, Question, Task
from annotate.tasks.drafts import joined_wording
from annotate.wording import listing


@dataclass(frozen=True)
class TaskChange:
    old: Task
    new: Task
    relabel: dict[str, dict[str, str]]
    """By question, then by old value."""

    @property
    def comparable(self) -> list[str]:
        """The questions to which an old answer can still be an answer."""
        return [
            name
            for name, question in self.new.by_name.items()
            if name in self.old.by_name and _same_kind(self.old.by_name[name], question)
        ]

    def read(self, name: str, value: str, *, judge: bool = False) -> str | None:
        """An old answer to a comparable question, as the new task has it. None if it does not."""
        old, new, changes = self.old.by_name[name], self.new.by_name[name], self.relabel.get(name)
        if changes and old.is_set:
            value = SEPARATOR.join(changes.get(pick, pick) for pick in old.picks(value)) or NONE
        elif changes:
            value = read_anew(old, new, changes, value)
        return new.parse(value, fractions=judge)

    def describe(self) -> list[str]:
        """A phrase for each change, for the history."""
        old, new = self.old.by_name, self.new.by_name
        said = [f"the question {name!r} is new" for name in new if name not in self.comparable]
        said += [f"the question {name!r} is gone" for name in old if name not in new]
        for name in self.comparable:
            said += self._of_options(name)
        return said or ["the task is reworded" if self.old != self.new else "the task is the same"]

    def added_options(self, name: str) -> list[str]:
        reached = {self.read(name, value) for value in self.old.by_name[name].values}
        return [value for value in self.new.by_name[name].values if value not in reached]

    def _of_options(self, name: str) -> Iterator[str]:
        for value in self.old.by_name[name].values:
            if (now := self.read(name, value)) != value:
                yield f"in {name!r}, {value!r} " + (f"becomes {now!r}" if now else "is gone")
        if added := self.added_options(name):
            yield f"{name!r} gains {listing(added)}"


def change_task(old: Task, new: Task | None, relabel: Mapping[str, str]) -> TaskChange:
    """Without a `new` task, it is the old one with the labels merged."""
    changes = label_changes(old, relabel)
    new = new or merged_task(old, changes)
    for name, by_value in changes.items():
        question = new.by_name.get(name)
        for value, target in by_value.items():
            if question is None or (spelled := question.parse(target)) is None:
                has = f"has {listing(question.values)}" if question else "is not in it"
                raise UserError(
                    f"The new task has no label {target!r} for {value!r} to become: its question "
                    f"{name!r} {has}. To change one question alone, write "
                    f"{option('relabel', 'QUESTION:OLD=NEW')}."
                )
            by_value[value] = spelled
    return TaskChange(old, new, changes)


def kept_questions(change: TaskChange, ask_again: Collection[str]) -> list[str]:
    if unknown := [name for name in ask_again if name not in change.new.by_name]:
        raise UserError(
            f"The new task has no question {unknown[0]!r} to ask again. "
            f"It has {listing(change.new.by_name)}."
        )
    return [name for name in change.comparable if name not in ask_again]


def merged_task(task: Task, changes: Mapping[str, Mapping[str, str]]) -> Task:
    if not changes:
        return task
    keys = relabelled_task(task, changes).model_dump(mode="json")
    for old, question in zip(task.questions, keys["questions"], strict=True):
        if old.preselect:
            became = changes.get(old.preselect.question, {})
            values = [became.get(value, value) for value in old.preselect.values]
            question["preselect"] = {"question": old.preselect.question, "is": values}
        own = changes.get(old.name, {})
        for entry in question["options"] if own else ():
            value = entry["value"]
            merged = [o.model_dump() for o in old.options if own.get(o.value, o.value) == value]
            entry |= joined_wording(merged)
    try:
        return Task.model_validate(keys)
    except ValidationError as invalid:
        cause = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise UserError(f"Those labels make no task: {cause}.") from None


def _same_kind(old: Question, new: Question) -> bool:
    alike = type(old) is type(new) or (old.picks_one_option and new.picks_one_option)
    about = ("per", "entries", "within", "points_at")
    return alike and all(getattr(old, key, None) == getattr(new, key, None) for key in about)
