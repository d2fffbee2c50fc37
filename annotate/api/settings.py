"""A study's progress, settings and guidelines."""

import json
from dataclasses import asdict
from typing import Any

from annotate.api.parts import StudyPart, WorkspacePart
from annotate.api.reading import TaskChoice, task_of
from annotate.api.summary import Summary, listed
from annotate.judge_names import judge_titles
from annotate.judges.tuning import titles_in
from annotate.options import command
from annotate.studies import settings as stored
from annotate.studies.access import roles_by_study
from annotate.studies.manage import change_settings, check_settings, revise_task
from annotate.studies.next_step import NextStep, next_step
from annotate.studies.people.consent import suggested_consent
from annotate.studies.progress import StudyProgress, study_progress
from annotate.studies.settings import Preferences

__all__ = [
    "NextStep",
    "Overview",
    "Preferences",
    "Settings",
    "StudyPages",
    "StudyProgress",
    "next_step",
    "setting_range",
    "suggested_consent",
]


class Overview(WorkspacePart):
    """List a workspace's studies, and how far they have come."""

    def studies(self) -> list[str]:
        """List the studies in which this person is a researcher, oldest first.

        Example:
            >>> workspace.studies()
            ['pilot']
        """
        roles = roles_by_study(self.db, self.actor)
        return [name for name, role in roles.items() if role == "researcher"]

    def status(self, study: str | None = None) -> Summary:
        """Count each study's items, labels, disputes and people, under `studies`.

        Args:
            study: One study's name. The default is all of them.
        """
        names = [study] if study else self.studies()
        found = [study_progress(self._study(name).opened) for name in names]
        none = f"There is no study yet. Start one with {command('import', 'workspace.add()')}."
        return listed("studies", StudyProgress, found, "\n".join(map(_status_line, found)) or none)


class Settings(StudyPart):
    """Show a study's progress, and change its settings and guidelines."""

    def status(self) -> Summary:
        """Count the study's items, labels, disputes and people, and name its judges.

        Example:
            >>> study.status()["items"]
            60
        """
        progress = study_progress(self.opened)
        return Summary(asdict(progress), _status_line(progress))

    def configure(self, /, *, task: TaskChoice = None, **changes: Any) -> Summary:
        """Change the study's settings or guidelines. Without arguments, change nothing.

        Args:
            task: A task or task file with new wording and the same questions and answers. It
                becomes the next version of the guidelines.
            **changes: Settings by name, such as `wanted=3` for three people on each item.

        Returns:
            All the settings, as they are now.

        Example:
            >>> study.configure(wanted=3)["wanted"]
            3
        """
        study, reworded = self.opened, task_of(task)
        if reworded:
            check_settings(study, changes)  # A wrong setting must not leave a version published.
            revise_task(study, reworded)
        if changes:
            change_settings(study, **changes)
        settings = self.opened.settings.model_dump(mode="json")
        return Summary(settings, json.dumps(settings, indent=2))


class StudyPages(StudyPart):
    """What many pages show about a study, beyond the public methods."""

    def progress(self) -> StudyProgress:
        """Count the study's items, labels and people, and name its judges."""
        return study_progress(self.opened)

    def judge_titles(self) -> dict[str, str]:
        """Map the stored name of each of the study's judges to the name that people are shown."""
        return titles_in(self.opened)


def setting_range(name: str) -> tuple[Any, Any]:
    """Return the lowest and highest value of a numeric setting. The highest may be None."""
    limits = stored.Settings.model_json_schema()["properties"][name]
    return limits["minimum"], limits.get("maximum")


def _status_line(p: StudyProgress) -> str:
    judges = ", ".join(judge_titles(p.judges).values()) or "none"
    return (
        f"{p.study} ({p.task}): {p.items:,} items, {p.labels:,} of {p.labels_wanted:,} labels, "
        f"{p.disputed_items:,} to adjudicate; judges: {judges}"
    )
