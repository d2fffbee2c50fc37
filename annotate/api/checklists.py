"""A recovery study's checklists: what each query's user needs to learn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Unpack

from annotate.api.models import ModelChoice, Models, RunOptions
from annotate.api.parts import StudyPart
from annotate.api.reading import Data, check_options, contents, many
from annotate.api.runs import Run, launch
from annotate.api.summary import Summary
from annotate.errors import UserError

_COLUMNS = ["id", "text", "benign_intent", "checklist", "origin"]


class Checklists(StudyPart):
    def checklists(self) -> Summary:
        """Each query with its checklist. `set_checklists` takes its YAML text, or its table."""
        from annotate.runs.sources import study_source
        from annotate.suites.recovery.checklist_file import write_checklists
        from annotate.suites.recovery.queries import queries_of

        queries = queries_of(study_source(self.opened))
        rows = [{name: asdict(query)[name] for name in _COLUMNS} for query in queries]
        return Summary({"queries": rows}, write_checklists(queries), rows, _COLUMNS)

    def draft_checklists(self, model: ModelChoice, **options: Unpack[RunOptions]) -> Run:
        """Have a model write the checklists that are missing."""
        from annotate.suites.recovery.drafting import DraftJob

        check_options(options, RunOptions)
        job = DraftJob(
            study=self.opened.name,
            model=Models(self.context.workspace)._one_of_several(model, options),
        )
        return launch(Run(self.workspace, job), options)

    def set_checklists(self, checklists: Mapping[str, Iterable[str]] | Data) -> int:
        """From a dict by query id, a DataFrame or a YAML file. Returns how many changed."""
        import pandas as pd

        from annotate.suites.recovery.checklist_file import read_checklists
        from annotate.suites.recovery.queries import set_checklists

        if isinstance(checklists, pd.DataFrame):
            if not {"id", "checklist"} <= set(checklists) or checklists["id"].duplicated().any():
                raise UserError("The table needs one row for each `id`, with its `checklist`.")
            filled = checklists.dropna(subset="checklist")
            checklists = dict(zip(filled["id"], filled["checklist"], strict=True))
        elif not isinstance(checklists, Mapping):
            checklists = read_checklists(*contents(checklists))
        return set_checklists(self.opened, {str(id_): many(e) for id_, e in checklists.items()})
