"""Check the installation, the database and the saved models."""

from collections.abc import Iterator
from contextlib import closing

from annotate.api.models import Models
from annotate.api.parts import WorkspacePart
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.doctor import Finding, database, installation
from annotate.errors import UserError
from annotate.options import command
from annotate.store import Database


class Installation(WorkspacePart):
    """Find what is wrong with an installation."""

    def doctor(self, *, calls: bool = True, repair: bool = False) -> Summary:
        """Check the installation, the database and the saved models.

        Args:
            calls: Make one small call to each saved model, which may cost a little.
            repair: Mend wrong counts of labels, and the database file's permissions.

        Returns:
            Under `checks`, each one's `subject`, `text` and `status`: `ok`, `note`, `warning` or
            `problem`.

        Example:
            >>> checks = workspace.doctor(calls=False)["checks"]
            >>> [check for check in checks if check["status"] == "problem"]
            []
        """
        findings = list(self.findings(calls=calls, repair=repair))
        rows = [finding._asdict() for finding in findings]
        return Summary({"checks": rows}, "\n".join(map(finding_line, findings)), rows)

    def findings(self, *, calls: bool = True, repair: bool = False) -> Iterator[Finding]:
        """Run the checks of `doctor`, and yield each finding as soon as it is known.

        Args:
            calls: Make one small call to each saved model, which may cost a little.
            repair: Mend wrong counts of labels, and the database file's permissions.
        """
        self.context.require_owner()
        yield from installation.examine()
        try:
            with closing(Database(self.context.location, upgrade=False)) as db:
                if (yield from database.examine(db, repair)):
                    yield from _model_findings(Models(self.context.on(db)), calls)
        except UserError as error:
            yield Finding("problem", "Database", str(error))


def _model_findings(part: Models, calls: bool) -> Iterator[Finding]:
    """Test each saved model as a real run would call it: through the queue and a worker."""
    models = part.saved_models()
    if not models:
        adding = command("models add", "workspace.add_model()")
        yield Finding("note", "Models", f"None is saved. {adding} saves one.")
    for model in models:
        if not calls:
            yield Finding("note", "Models", f"{model.label} is saved, and was not called.")
            continue
        try:
            run = part.test_model(model)
        except UserError as error:
            yield Finding("problem", "Models", f"{model.label}: {error}")
        else:
            yield Finding("problem" if run.failed else "ok", "Models", str(run))


def finding_line(finding: Finding) -> str:
    """Format a finding as one line for a terminal."""
    return f"{finding.status:8}{finding.subject}: {printable(finding.text)}"
