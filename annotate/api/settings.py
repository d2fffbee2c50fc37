"""A study's progress, settings and guidelines."""

from __future__ import annotations

import json
from typing import Any

from annotate.api.parts import StudyPart, WorkspacePart
from annotate.api.reading import TaskChoice, task_of
from annotate.api.summary import Summary, listed
from annotate.options import command


class Overview(WorkspacePart):
    def studies(self) -> list[str]:
        """List the studies in which this person is a researcher, oldest first."""
        from annotate.studies.access import roles_by_study

        roles = roles_by_study(self.db, self.actor)
        return [name for name, role in roles.items() if role == "researcher"]

    def status(self, study: str | None = None) -> Summary:
        """How far each study has come, or one."""
        from annotate.studies.progress import Progress, study_progress

        names = [study] if study else self.studies()
        found = [study_progress(self._study(name).opened) for name in names]
        lines = [
            f"{p.study} ({p.task}): {p.items:,} items, {p.labels:,} of {p.labels_wanted:,} labels, "
            f"{p.disputed_items:,} to adjudicate; judges: {', '.join(p.judges) or 'none'}"
            for p in found
        ]
        none = f"There is no study yet. Start one with {command('import', 'workspace.add()')}."
        return listed("studies", Progress, found, "\n".join(lines) or none)


class Settings(StudyPart):
    def status(self) -> Summary:
        """How far the study has come."""
        every = Overview(self.context.workspace).status(self.opened.name)
        return Summary(every["studies"][0], every.text)

    def configure(self, /, *, task: TaskChoice = None, **changes: Any) -> Summary:
        """Change settings, such as `wanted=3`, and return them all.

        `task` is a reworded task, as the next version of the guidelines.
        """
        from annotate.studies.manage import change_settings, check_settings, revise_task

        study, reworded = self.opened, task_of(task)
        if reworded:
            check_settings(study, changes)  # A wrong setting must not leave a version published.
            revise_task(study, reworded)
        if changes:
            change_settings(study, **changes)
        settings = self.opened.settings.model_dump(mode="json")
        return Summary(settings, json.dumps(settings, indent=2))
