"""Rounds: run a study again under a changed task, and see what that did to agreement."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from annotate.api.analysis import Names, Relabel
from annotate.api.parts import StudyPart
from annotate.api.reading import TaskChoice, many, task_of
from annotate.api.results import Result, frame_of
from annotate.api.summary import Summary

if TYPE_CHECKING:
    from collections.abc import Sequence

    from annotate.reports.layout.tables import Table
    from annotate.studies.rounds.series import Items


class Rounds(StudyPart):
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
        """Start the study `name`, with this one's people and settings.

        It takes the `same` items, the `disputed` ones or `fresh` ones, up to `limit`. `relabel`
        says what an old label becomes; without a `task`, it merges the options too. With
        `keep_ratings`, people are asked only what is new, and the questions in `ask_again`.
        The result has `links` for those whose present link opens this study alone.

        >>> study.round("pilot-2", relabel={"A2": "A1"}, keep_ratings=True)
        """
        from annotate.studies.people.sign_in import link_url
        from annotate.studies.rounds.starting import RoundRequest, plan_round, start_round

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
        """Each question's alpha in every round of this study, with its change."""
        from annotate.studies.rounds.comparing import alpha_by_round
        from annotate.studies.rounds.tables import rounds_table

        found = alpha_by_round(self.opened)
        return self._figures("rounds", found, rounds_table(found), ["question", "study", "note"])

    def merges(self, relabel: Relabel = None, *, question: Names = None) -> Result:
        """What merging labels would do to alpha. Nothing is changed.

        Without `relabel`, it tries the pairs of labels that people confuse most.
        """
        from annotate.stats.core.coding import measurable
        from annotate.studies.datasets import load_dataset
        from annotate.studies.rounds.comparing import likely_merges, merging
        from annotate.studies.rounds.tables import merges_table

        dataset = load_dataset(self.opened)
        names = [each.name for each in measurable(dataset, many(question))]
        if relabel:
            found = [one for one in merging(dataset, _texts(relabel)) if one.question in names]
        else:
            found = [one for name in names for one in likely_merges(dataset, name)]
        return self._figures("merges", found, merges_table(found), ["question", "relabel"])

    def _figures(self, key: str, found: Sequence[Any], table: Table, about: list[str]) -> Result:
        from annotate.reports.layout.document import Chapter, Report, Section
        from annotate.stats.estimate import Estimate, to_json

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


def _texts(relabel: Relabel) -> dict[str, str]:
    return {str(old): str(new) for old, new in (relabel or {}).items()}
