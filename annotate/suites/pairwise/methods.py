"""Build a study of pairs from a study of responses."""

from annotate.api.analysis import Names
from annotate.api.importing import Importing
from annotate.api.parts import StudyPart
from annotate.api.reading import TaskChoice, many, task_of
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.studies.importing import import_batch
from annotate.studies.items.browsing import iter_items
from annotate.suites.pairwise.building import Pairing, pairs_of
from annotate.tasks import load_task
from annotate.wording import counted, listing


class Pairs(StudyPart):
    """Build studies of pairs from a study of responses."""

    def pairs(
        self,
        name: str,
        *,
        model: Names = None,
        baseline: str | None = None,
        limit: int | None = None,
        task: TaskChoice = None,
        dry_run: bool = False,
    ) -> Summary:
        """Pair different models' responses to the same prompt, to ask which is better.

        Calling it again adds only the pairs that are missing, such as a new model's.

        Args:
            name: The study of pairs, which is created if it is new.
            model: The models to include. By default, all of them.
            baseline: Pair the other models with this one only. By default, every two models meet.
            limit: Take this many pairs, at random.
            task: A task of your own, with a pair question.
            dry_run: Say what would be added, and add nothing.

        Returns:
            The study's name, its models, and the numbers of `pairs` and `new_pairs`.
        """
        source, workspace = self.opened, Importing(self.context.workspace)
        existing = workspace.task_of(name)
        if existing and not existing.pair:
            raise UserError(f"The study {name!r} holds no pairs. Choose another name.")
        chosen = task_of(task) or existing or load_task("pairwise")
        had = iter_items(workspace._study(name).opened, withdrawn=True) if existing else ()
        pairing = Pairing(many(model), baseline, limit)
        batch = pairs_of(source, chosen, pairing, {item.source_id for item in had})
        carried = {"provenance", "notice", "consent", "licence"}
        settings = source.settings.model_dump(include=carried)
        made = import_batch(workspace.db, workspace.actor, name, batch, dry_run=dry_run, **settings)
        self.feedback.warn_of(made.warnings)
        models = sorted({item.metadata[f"model_{side}"] for item in batch.items for side in "ab"})
        kept = made.items - made.new_items
        text = (
            f"{'Would add' if dry_run else 'Added'} {counted(made.new_items, 'pair')} to "
            f"{'the new study ' * made.new_study}{name!r}, between {listing(models)}."
        ) + f" It has the other {kept:,} already." * bool(kept)
        values = {"study": name, "pairs": made.items, "new_pairs": made.new_items, "models": models}
        more = {"new_study": made.new_study, "warnings": made.warnings, "dry_run": dry_run}
        return Summary(values | more, text)
