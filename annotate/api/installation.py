"""The whole installation: the app, its workers, backups and checks."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from annotate.api.models import Models
from annotate.api.serving import App
from annotate.api.summary import Summary
from annotate.api.text import printable
from annotate.errors import UserError
from annotate.options import command
from annotate.wording import counted

if TYPE_CHECKING:
    from annotate.doctor import Finding


class Installation(Models):
    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        base_url: str | None = None,
        worker: bool = True,
    ) -> App:
        """Run the app in a process of its own, until `stop()`. Its `link` signs in as the owner."""
        self.context.require_owner()
        app = App(self.context.open(create=True).location, host, port, base_url, worker)
        self.context.served_at = app.url
        return app

    def worker(self) -> AbstractContextManager[object]:
        """In a `with` block, a process takes the runs that were started with `wait=False`."""
        from annotate.runs.process import child_worker

        self.context.require_owner()
        return child_worker(self.db.location)

    def add_demo(self) -> list[str]:
        """Add the model-written studies with simulated ratings that are missing, and name them."""
        from annotate.suites.demo.studies import load_demo

        self.context.require_owner()
        return load_demo(self.context.open(create=True))

    def owner_link(self, *, revoke_others: bool = False, base_url: str | None = None) -> str:
        """A link that signs in as the owner, a researcher in every study."""
        from annotate.studies.people.sign_in import link_url, owner_link

        self.context.require_owner()
        return link_url(
            self.context.address(base_url), owner_link(self.db, revoke_others=revoke_others)
        )

    def backup(self, path: str | Path = ".") -> Summary:
        """Copy the whole database to a new file, or into a folder, while people go on labelling."""
        from annotate.store.upkeep.backups import back_up

        self.context.require_owner()
        path = Path(path).expanduser()
        if path.is_dir():
            path /= time.strftime("annotate-backup-%Y%m%d-%H%M%S.db")
        contents = _contents(back_up(self.context.location, path))
        return Summary({"path": path, "contents": contents}, f"Backed up {contents} to {path}.")

    def restore(self, backup: str | Path, *, keep_links: bool = False) -> Summary:
        """Fill this database, which must be new, from a backup. Nothing is overwritten.

        Its links and sign-ins are ended and its runs stopped, unless you `keep_links`, as when
        moving to another server.
        """
        from annotate.store.upkeep.backups import restore

        self.context.require_owner()
        contents = _contents(restore(backup, self.context.location, keep_links=keep_links))
        own = command("owner", "workspace.owner_link()")
        links = (
            "People's links work as they did then, so repeat any later revocation."
            if keep_links
            else f"Every link and sign-in has ended. {own} gives you yours; {_new_links()}."
        )
        erasures = "Anyone who was erased after the backup was made is back: erase them again."
        values = {"contents": contents, "links_kept": keep_links}
        return Summary(values, f"Restored {contents}.\n{links}\n{erasures}")

    def recover(
        self, backup: str | Path, study: str, *, name: str | None = None, keep_links: bool = False
    ) -> Summary:
        """Bring one study back from a backup, with its people, history and runs.

        `name` is what to call it here. Its links and sign-ins are ended, unless you `keep_links`.
        """
        from annotate.studies.recovery import recover

        db = self.context.open(create=False)
        made = recover(db, self.actor, backup, study, name or study, keep_links)
        held = counted(made.items, "item"), counted(made.people, "person", "people")
        lines = [f"Recovered {made.study!r}: {', '.join(held)} and {counted(made.runs, 'run')}."]
        if made.people and not keep_links:
            lines.append(f"Its links and sign-ins have ended: {_new_links(made.study)}.")
        if made.erased:
            who = counted(made.erased, "person was", "people were")
            lines.append(f"{who} erased after the backup was made, and that stands.")
        return Summary(asdict(made), "\n".join(lines))

    def deleted_studies(self) -> Summary:
        """Those whose automatic backup is still there to `recover` from, newest first."""
        from annotate.studies.recovery import deleted_studies

        found = deleted_studies(self.db, self.actor)
        rows = [asdict(each) | {"backup": str(each.backup)} for each in found]
        text = "\n".join(f"{row['study']}\t{row['backup']}" for row in rows)
        return Summary({"studies": rows}, text or "No deleted study has a backup.", rows)

    def doctor(self, *, calls: bool = True, repair: bool = False) -> Summary:
        """Check the installation, the database and, with one small call each, the saved models."""
        findings = list(self.findings(calls=calls, repair=repair))
        rows = [finding._asdict() for finding in findings]
        return Summary({"checks": rows}, "\n".join(map(finding_line, findings)), rows)

    def findings(self, *, calls: bool = True, repair: bool = False) -> Iterator[Finding]:
        """What `doctor` finds, each as soon as it is known."""
        from annotate.doctor import Finding, database, installation
        from annotate.store import Database

        self.context.require_owner()
        yield from installation.examine()
        try:
            with closing(Database(self.context.location, upgrade=False)) as db:
                if (yield from database.examine(db, repair)):
                    yield from Installation(self.context.on(db))._model_findings(calls)
        except UserError as error:
            yield Finding("problem", "Database", str(error))

    def _model_findings(self, calls: bool) -> Iterator[Finding]:
        """Each call goes the way of a real run: through the queue, a worker and its keys."""
        from annotate.doctor import Finding

        models = self.saved_models()
        if not models:
            adding = command("models add", "workspace.add_model()")
            yield Finding("note", "Models", f"None is saved. {adding} saves one.")
        for model in models:
            if not calls:
                yield Finding("note", "Models", f"{model.label} is saved, and was not called.")
                continue
            try:
                run = self.test_model(model)
            except UserError as error:
                yield Finding("problem", "Models", f"{model.label}: {error}")
            else:
                yield Finding("problem" if run.failed else "ok", "Models", str(run))


def finding_line(finding: Finding) -> str:
    return f"{finding.status:8}{finding.subject}: {printable(finding.text)}"


def _new_links(study: str = "STUDY") -> str:
    invite = command(f"invite NAME --study {study}", "study.invite(name)")
    return f"give each person a new one under People or with {invite}, and open a new crowd link"


def _contents(rows: dict[str, int]) -> str:
    studies = counted(rows["study"], "study", "studies")
    return f"{studies} (items: {rows['item']:,}, ratings: {rows['rating']:,})"
