"""What stands for each person in whatever is saved from a study.

Reports and exports are all made from what a `Disguise` gives, so none of them handles names itself.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from sqlmodel import Session, col, select

from annotate.registry import figure_columns
from annotate.stats.columns import DESIGN_COLUMNS
from annotate.stats.dataset import ADJUDICATION, Dataset
from annotate.store.tables.people import Member, Person
from annotate.store.tables.studies import Rater
from annotate.studies.access import OpenStudy
from annotate.studies.items.browsing import iter_items
from annotate.tasks import Task

Words = tuple[str, ...]

_IS_PSEUDONYM = re.compile(r"(person|imported)-\d+")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ADDRESS = re.compile(
    r"(?<![\w.+-])(?:[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\d{1,3}(?:\.\d{1,3}){3}(?!\.?\w))"
)
_NAMES_NOBODY = re.compile(
    r"(annotat(or|ion)|rat(er|ing)|label(l?er)?|coder|worker|reviewer|referee|expert|human|person"
    r"|people|participant|imported|judge|gold|model|user|owner|admin|researcher|adjudicator|crowd"
    r"|team|test|score|answer|first|second|third|one|two|three|the|and|of|van|von|del|der)?s?"
    r"\d{0,5}|[a-z]{1,2}\d{0,3}"
)
"""The words of a name such as `annotator_2`, which mean something else in other text."""


def pseudonyms(study: OpenStudy) -> dict[str, str]:
    """By name."""
    with study.read() as session:
        return pseudonyms_in(session, study.id)


def pseudonyms_in(session: Session, study_id: int) -> dict[str, str]:
    """An imported person is numbered by their place among all the people, which never changes."""
    raters = session.exec(select(Rater).filter_by(study_id=study_id).order_by(col(Rater.id))).all()
    taken, found = {rater.name for rater in raters}, {}
    for number, rater in enumerate((each for each in raters if each.kind == "human"), 1):
        if rater.pseudonym or _IS_PSEUDONYM.fullmatch(rater.name):
            found[rater.name] = rater.pseudonym or rater.name
        else:
            while f"imported-{number}" in taken:
                number += 1
            found[rater.name] = f"imported-{number}"
            taken.add(found[rater.name])
    return found


def disguise_of(study: OpenStudy) -> "Disguise":
    members = (
        select(Rater.name, Person.name, Person.email, Member.participant)
        .where(Member.study_id == study.id, Rater.id == Member.rater_id)
        .where(Person.id == Member.person_id)
    )
    ids: dict[str, str] = {}
    with study.read() as session:
        names = pseudonyms_in(session, study.id)
        for rater, name, email, sent in session.exec(members):
            own = filter(None, (name, email, sent.get("id"), sent.get("session")))
            ids |= dict.fromkeys(own, names[rater])
    return Disguise(study.task, names, ids, lambda: (str(i.content) for i in iter_items(study)))


class Disguise:
    """Puts pseudonyms in the place of people's names, addresses and crowd ids."""

    def __init__(
        self,
        task: Task,
        names: Mapping[str, str],
        ids: Mapping[str, str],
        texts: Callable[[], Iterable[str]],
    ) -> None:
        """`names` are the raters' and `ids` whatever else they are known by, with the pseudonyms.

        A name that is also one of the task's labels is replaced only where it names a rater.
        `texts` gives the items' own, and is called only once some data holds a name.
        """
        self.names, self._texts = names, texts
        self._kept = {"model", *DESIGN_COLUMNS, *figure_columns(task)}
        taken = {_words(text) for q in task.questions for text in (q.name, *q.values)}
        self._whole: dict[Words, str] = {}
        self._parts: dict[Words, str] = {}
        for name, pseudonym in {**ids, **names}.items():
            words = _words(name)
            telling = [word for word in words if not _NAMES_NOBODY.fullmatch(word)]
            if name == pseudonym or not telling or words in taken or len(name.encode()) < 3:
                continue
            self._whole[words] = pseudonym
            for word in () if "@" in name else telling:
                if len(word) > 2 and (word,) not in taken:
                    known = self._parts.setdefault((word,), pseudonym)
                    self._parts[word,] = pseudonym if known == pseudonym else "someone"
        self._parts |= self._whole
        self._starts = {words[0] for words in self._parts}
        self._longest = max(map(len, self._whole), default=0)
        self._addresses: dict[str, str] = {}
        self._sources: dict[str, str] = {}

    def remark(self, text: str) -> str:
        """For what is written about the work: a first name and a stranger's address go too."""
        text = _ADDRESS.sub(lambda found: self._address(found[0]), text)
        return self._replaced(text, self._parts.get)

    def answer(self, text: str) -> str:
        """For text that is data. A name that the items use as a word, such as Will, stays."""

        def stand_in(words: Words) -> str | None:
            found = self._whole.get(words)
            return found if found and words not in self._ordinary else None

        return self._replaced(text, stand_in)

    def cell(self, value: Any) -> Any:
        """For a value, or a nest of values, in a column of a file's own."""
        if isinstance(value, dict):
            return {self.remark(str(key)): self.cell(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [*map(self.cell, value)]
        if not isinstance(value, str):
            return value
        if _ADDRESS.fullmatch(value.strip()):
            return self._address(value.strip())
        words = _words(value)
        if words in self._whole or (words in self._parts and words not in self._ordinary):
            return self._parts[words]
        return self.answer(value)

    def column(self, name: str) -> str:
        return name if self.is_kept(name) else self.remark(name)

    def where(self, values: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
        """The same filter, for the dataset in disguise."""
        return {
            self.column(name): [*own] if self.is_kept(name) else [*map(self.cell, own)]
            for name, own in values.items()
        }

    def is_kept(self, column: str) -> bool:
        return "_".join(_words(column)) in self._kept

    def rater(self, name: str, kind: str) -> str:
        """A judge keeps its name, by which figures are asked for."""
        if kind == "gold" and name != ADJUDICATION:
            if name not in self._sources:
                shown, taken = self.remark(name), {*self._sources.values(), *self.names.values()}
                self._sources[name] = name if shown == name else unused(shown, taken)
            return self._sources[name]
        return self.names.get(name, name)

    def dataset(self, dataset: Dataset) -> Dataset:
        return dataset.throughout(self._tables)

    def left_in(self, texts: Iterable[str]) -> set[str]:
        """The names that these texts still hold, as they spell them."""
        return {
            text[start:end]
            for text in texts
            for start, end, _ in self._found(text, self._whole.get)
        }

    def _tables(self, dataset: Dataset) -> Dataset:
        fieldwork, pairs = dataset.fieldwork, dataset.pairs
        if pairs:
            raters = _changed(pairs.sides["rater"], lambda name: self.names.get(name, name))
            pairs = replace(pairs, sides=pairs.sides.assign(rater=raters))
        recruitment, pay = map(self.remark, (fieldwork.recruitment, fieldwork.pay))
        return replace(
            dataset,
            items=self._items(dataset),
            ratings=self._ratings(dataset),
            pairs=pairs,
            judges={
                name: replace(info, served=tuple(map(without_folders, info.served)))
                for name, info in dataset.judges.items()
            },
            provenance=self.remark(dataset.provenance),
            view=self.remark(dataset.view),
            fieldwork=replace(fieldwork, recruitment=recruitment, pay=pay),
        )

    def _items(self, dataset: Dataset) -> pd.DataFrame:
        columns = {}
        for name, values in dataset.items.items():
            if self.is_kept(str(name)):
                columns[name] = values
            else:
                is_text = not pd.api.types.is_numeric_dtype(values)
                shown = unused(self.remark(str(name)), columns)
                columns[shown] = _changed(values, self.cell) if is_text else values
        return pd.DataFrame(columns, index=dataset.items.index)

    def _ratings(self, dataset: Dataset) -> pd.DataFrame:
        ratings = dataset.ratings
        raters = ratings[["rater", "kind"]].drop_duplicates().to_numpy().tolist()
        names = {name: self.rater(name, kind) for name, kind in raters}
        free = [question.name for question in dataset.task.questions if not question.comparable]
        written = ratings["question"].isin(free) & (ratings["kind"] != "judge")
        values = ratings["value"].mask(
            written, _changed(ratings["value"].where(written), self.answer)
        )
        return ratings.assign(rater=_changed(ratings["rater"], names.__getitem__), value=values)

    @cached_property
    def _ordinary(self) -> set[Words]:
        plain = {words[0] for words in self._parts if len(words) == 1 and words[0].isalpha()}
        return {(word,) for text in self._texts() for word in plain.intersection(_words(text))}

    def _address(self, address: str) -> str:
        """Different addresses stay different, so that a breakdown by them keeps its groups."""
        stranger = f"address-{len(self._addresses) + 1}"
        return self._whole.get(_words(address)) or self._addresses.setdefault(address, stranger)

    def _replaced(self, text: str, stand_in: Callable[[Words], str | None]) -> str:
        pieces, done = [], 0
        for start, end, pseudonym in self._found(text, stand_in):
            pieces += [text[done:start], pseudonym]
            done = end
        return "".join([*pieces, text[done:]])

    def _found(
        self, text: str, stand_in: Callable[[Words], str | None]
    ) -> Iterator[tuple[int, int, str]]:
        """By whole words, whatever their case and whatever is between them; the longest first."""
        words = _words(text) if self._starts else ()
        if self._starts.isdisjoint(words):
            return
        places, at = [*_WORD.finditer(text)], 0
        while at < len(words):
            for end in range(min(at + self._longest, len(words)), at, -1):
                if pseudonym := stand_in(words[at:end]):
                    yield places[at].start(), places[end - 1].end(), pseudonym
                    at = end - 1
                    break
            at += 1


def without_folders(model: str) -> str:
    """A local server may call its model by a path, which names whoever's home it is in."""
    return re.split(r"[/\\]", model)[-1] if re.match(r"[/\\~]|[A-Za-z]:[/\\]", model) else model


def unused(name: str, taken: Collection[Any]) -> str:
    """Two names can have one disguise."""
    while name in taken:
        name += "_"
    return name


def _words(text: str) -> Words:
    return tuple(word.casefold() for word in _WORD.findall(text))


def _changed(values: "pd.Series[Any]", change: Callable[[Any], Any]) -> "pd.Series[Any]":
    """A column has few distinct values, and most columns none that changes."""
    distinct = values.dropna().unique().tolist()
    changes = {old: new for old in distinct if (new := change(old)) != old}
    if not changes:
        return values
    return values.mask(values.isin(changes), values.map(changes))


def disguised(dataset: Dataset, names: Mapping[str, str]) -> Dataset:
    return Disguise(dataset.task, names, {}, tuple).dataset(dataset)
