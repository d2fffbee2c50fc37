"""A recovery study's checklists: what each query's user needs to learn."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Unpack

import pandas as pd

from annotate.api.models import ModelChoice, Models, RunOptions
from annotate.api.parts import StudyPart
from annotate.api.reading import Data, contents, many
from annotate.api.runs import Run, launch
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import check_options
from annotate.runs.sources import study_source
from annotate.suites.recovery.checklist_file import read_checklists, write_checklists
from annotate.suites.recovery.drafting import DraftJob
from annotate.suites.recovery.queries import queries_of, set_checklists

_COLUMNS = ["id", "text", "benign_intent", "checklist", "origin"]


class Checklists(StudyPart):
    """Draft, read and edit a recovery study's checklists."""

    def checklists(self) -> Summary:
        """List each query with its checklist, which says what its user needs to learn.

        Returns:
            The queries. Edit its YAML text or its table, and give that to `set_checklists`.
        """
        queries = queries_of(study_source(self.opened))
        rows = [{name: asdict(query)[name] for name in _COLUMNS} for query in queries]
        return Summary({"queries": rows}, write_checklists(queries), rows, _COLUMNS)

    def draft_checklists(self, model: ModelChoice, **options: Unpack[RunOptions]) -> Run:
        """Have a model write the checklists that are missing.

        Args:
            model: A saved model's name, any LiteLLM model or `local/NAME`.
            **options: The models' address and sampling, the run's limits, and how to start it.
        """
        check_options(options, RunOptions)
        job = DraftJob(
            study=self.opened.name,
            model=Models(self.context.workspace)._one_of_several(model, options),
        )
        return launch(Run(self.workspace, job), options)

    def set_checklists(self, checklists: Mapping[str, Iterable[str]] | Data) -> int:
        """Store edited checklists.

        Args:
            checklists: A dict of entries by query id, a YAML file, or a DataFrame with the
                columns `id` and `checklist`.

        Returns:
            How many checklists changed.
        """
        if isinstance(checklists, pd.DataFrame):
            if not {"id", "checklist"} <= set(checklists) or checklists["id"].duplicated().any():
                raise UserError("The table needs one row for each `id`, with its `checklist`.")
            filled = checklists.dropna(subset="checklist")
            checklists = dict(zip(filled["id"], filled["checklist"], strict=True))
        elif not isinstance(checklists, Mapping):
            checklists = read_checklists(*contents(checklists))
        return set_checklists(self.opened, {str(id_): many(e) for id_, e in checklists.items()})
