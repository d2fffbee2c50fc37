"""Rounds: run a study again under a changed task, and see what that did to agreement."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from annotate.api.analysis import Names, Relabel
from annotate.api.parts import StudyPart
from annotate.api.reading import TaskChoice, many, task_of
from annotate.api.results import Result, frame_of
from annotate.api.summary import Summary
from annotate.reports.layout.document import Chapter, Report, Section
from annotate.reports.layout.tables import Table
from annotate.stats.estimate import Estimate, to_json
from annotate.stats.panels.coding import measurable
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.people.sign_in import link_url
from annotate.studies.rounds.comparing import (
    alpha_by_round,
    likely_merges,
    merges_table,
    merging,
    rounds_table,
)
from annotate.studies.rounds.items import example_item
from annotate.studies.rounds.starting import RoundRequest, next_name, plan_round, start_round
from annotate.studies.series import Items, all_rounds
from annotate.tasks import Content


class Rounds(StudyPart):
    """Start a study's next round, compare its rounds, and try merging labels."""

    def round(
        self,
        name: str,
        *,
        task: TaskChoice = None,
        relabel: Relabel = None,
        items: Items = "same",
        limit: int | None = None,
        keep_ratings: bool = False,
        ask_again: Names = None,
        reason: str = "",
        dry_run: bool = False,
        base_url: str | None = None,
    ) -> Summary:
        """Start a new round: a study with the same people and settings, under a changed task.

        Args:
            name: The name of the new round's study.
            task: The changed task, or its file. By default, this study's.
            relabel: What each old label becomes. A key can be `question:label`. Without a `task`,
                the options are merged too.
            items: The `same` items, the `disputed` ones, or `fresh` ones that nobody labelled.
            limit: Take this many disputed or fresh items, at random.
            keep_ratings: Carry the ratings over, so that people are asked only what is new.
            ask_again: Questions whose ratings are not kept.
            reason: Why, for the history.
            dry_run: Say what the round would hold, and start nothing.
            base_url: The address at which people reach the app, for their links.

        Returns:
            The round's `number`, its counts of `items`, `people` and `kept_ratings`, and new
            `links` for those whose present link opens this study alone.

        Example:
            >>> made = study.round("pilot-2", items="disputed")
            >>> made["number"], made["items"]
            (2, 4)
        """
        request = RoundRequest(
            task_of(task), _texts(relabel), items, limit, keep_ratings, many(ask_again)
        )
        if dry_run:
            made = plan_round(self.opened, name, request)
        else:
            made = start_round(self.opened, name, request, reason)
        self.feedback.warn_of(made.warnings)
        address = self.workspace.context.address(base_url)
        links = {each.name: link_url(address, each.token) for each in made.invitations}
        lines = [made.describe(made=not dry_run)]
        if links:
            lines.append("These people's links open the earlier round alone. Send each a new one:")
            lines += map("\t".join, links.items())
        values = {key: value for key, value in asdict(made).items() if key != "invitations"}
        return Summary(values | {"links": links, "dry_run": dry_run}, "\n".join(lines))

    def rounds(self) -> Result:
        """Give each question's alpha in every round of this study, with its change.

        Example:
            >>> estimates = study.rounds().to_frame()
        """
        found = alpha_by_round(self.opened)
        return self._figures("rounds", found, rounds_table(found), ["question", "study", "note"])

    def merges(self, relabel: Relabel = None, *, question: Names = None) -> Result:
        """Work out what merging labels would do to alpha. Nothing is changed.

        Args:
            relabel: What to read each label as. A key can be `question:label`. By default, the
                pairs of labels that people confuse most are tried.
            question: Only these questions.
        """
        dataset = self.dataset()
        names = [each.name for each in measurable(dataset, many(question))]
        if relabel:
            found = [one for one in merging(dataset, _texts(relabel)) if one.question in names]
        else:
            found = [one for name in names for one in likely_merges(dataset, name)]
        return self._figures("merges", found, merges_table(found), ["question", "relabel"])

    def _figures(self, key: str, found: Sequence[Any], table: Table, about: list[str]) -> Result:
        rows = [
            {name: str(getattr(one, name)) for name in about} | {"statistic": name, **e.to_json()}
            for one in found
            for name, e in vars(one).items()
            if isinstance(e, Estimate)
        ]
        chapters = [Chapter(key.capitalize(), [Section("", [table])])]
        report = Report(self.name, self.opened.settings.provenance, chapters)
        frames = {"estimates": lambda: frame_of(rows, [*about, "statistic"])}
        return Result({key: to_json(found)}, report, found, frames)


class RoundPages(StudyPart):
    """What the pages show of rounds and merges."""

    def series(self) -> list[tuple[int, OpenStudy]]:
        """List the rounds that the reader is a researcher in, this one included, by number."""
        return [(each.link.number, each.study) for each in all_rounds(self.opened)]

    def next_round(self) -> tuple[str, Content]:
        """Suggest a name for the next round, and an item on which to preview its task."""
        study = self.opened
        return next_name(study), example_item(study)

    def alpha_tables(self) -> dict[str | None, Table]:
        """Tabulate alpha by round for each question, and under None for all of them."""
        found = alpha_by_round(self.opened, self.context.load or load_dataset)
        return {
            name: rounds_table([one for one in found if name in (None, one.question)])
            for name in ({None, *(one.question for one in found)} if found else ())
        }

    def merge_table(self, relabel: Mapping[str, str]) -> Table:
        """Tabulate what these merges would do, for the questions that have an alpha."""
        found = merging(self.dataset(), relabel)
        return merges_table([one for one in found if one.alpha_before.value is not None])

    def likely_merges(self, question: str) -> tuple[Table, list[tuple[str, str]]]:
        """Tabulate the merges of the most confused labels, and list each as (old, new)."""
        found = likely_merges(self.dataset(), question)
        return merges_table(found), [pair for one in found for pair in one.relabel.items()]


def _texts(relabel: Relabel) -> dict[str, str]:
    return {str(old): str(new) for old, new in (relabel or {}).items()}
