"""Rename, archive and delete a study, and make and restore backups."""

import time
from dataclasses import asdict
from pathlib import Path

from annotate.api.parts import StudyPart, WorkspacePart
from annotate.api.summary import Summary
from annotate.options import command
from annotate.store.upkeep.backups import back_up, restore
from annotate.studies.lifecycle import delete, rename, set_archived
from annotate.studies.recovery import deleted_studies, recover
from annotate.wording import counted


class Lifecycle(StudyPart):
    """Rename, archive and delete a study."""

    def rename(self, name: str, *, reason: str = "") -> Summary:
        """Give the study another name.

        People's links, its runs and answers that wait in a browser all keep working.

        Args:
            name: The new name.
            reason: Why, for the study's history.

        Example:
            >>> study.rename("main")
            The study 'pilot' is now called 'main'.
        """
        rename(self.opened, name, reason)
        before, self.context.name = self.name, name
        return Summary({"study": name}, f"The study {before!r} is now called {name!r}.")

    def archive(self, *, reason: str = "") -> Summary:
        """Stop handing out items, and hide the study from the menus.

        It can still be analysed and exported.

        Args:
            reason: Why, for the study's history.
        """
        return self._set_archived(True, reason, "archived")

    def unarchive(self, *, reason: str = "") -> Summary:
        """Open an archived study to its people again.

        Args:
            reason: Why, for the study's history.
        """
        return self._set_archived(False, reason, "out of the archive")

    def _set_archived(self, archived: bool, reason: str, state: str) -> Summary:
        when = "is now" if set_archived(self.opened, archived, reason) else "was already"
        values = {"study": self.name, "archived": archived}
        return Summary(values, f"The study {self.name!r} {when} {state}.")

    def delete(
        self, confirm: str, *, backup: str | Path | None = None, reason: str = ""
    ) -> Summary:
        """Back up the whole database, then delete the study with its items, ratings and runs.

        Args:
            confirm: The study's name, to confirm.
            backup: A new file or a folder for the backup. The default is beside a SQLite
                database, or the working folder for PostgreSQL. Only the owner can choose.
            reason: Why, for the study's history.

        Returns:
            The `study` and the path of the `backup`, from which `Workspace.recover` brings it back.

        Example:
            >>> deleted = study.delete("pilot")
            >>> workspace.recover(deleted["backup"], "pilot")["items"]
            60
        """
        if backup is not None:
            self.workspace.context.require_owner()
        place = None if backup is None else Path(backup).expanduser()
        path = delete(self.opened, confirm, place, reason)
        how = command("study recover", "workspace.recover()")
        text = f"Deleted the study {self.name!r}. {how} brings it back from the backup {path}"
        return Summary({"study": self.name, "backup": str(path)}, text)


class Backups(WorkspacePart):
    """Back up the database, and bring back all of it or one study."""

    def backup(self, path: str | Path = ".") -> Summary:
        """Copy the whole database to one file, while people go on labelling.

        Args:
            path: A new file, or a folder in which to make one that is named by the time.

        Returns:
            The file's `path`, and its `contents` in words.

        Example:
            >>> workspace.backup("copy.db")["path"].name
            'copy.db'
        """
        self.context.require_owner()
        path = Path(path).expanduser()
        if path.is_dir():
            path /= time.strftime("annotate-backup-%Y%m%d-%H%M%S.db")
        contents = _contents(back_up(self.context.location, path))
        return Summary({"path": path, "contents": contents}, f"Backed up {contents} to {path}.")

    def restore(self, backup: str | Path, *, keep_links: bool = False) -> Summary:
        """Fill this database, which must be new, from a backup. Nothing is overwritten.

        Args:
            backup: A backup file, or another database to copy.
            keep_links: Let links, sign-ins and runs go on as they were, as when moving to another
                server. By default they are all ended.
        """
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

        Args:
            backup: A backup that has the study.
            study: Its name in the backup.
            name: What to call it here. The default is the name that it had.
            keep_links: Let its links and sign-ins work as they did. By default they are ended.
        """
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
        """List the deleted studies that have a backup to `recover` from, newest first."""
        found = deleted_studies(self.db, self.actor)
        rows = [asdict(each) | {"backup": str(each.backup)} for each in found]
        text = "\n".join(f"{row['study']}\t{row['backup']}" for row in rows)
        return Summary({"studies": rows}, text or "No deleted study has a backup.", rows)


def _new_links(study: str = "STUDY") -> str:
    invite = command(f"invite NAME --study {study}", "study.invite(name)")
    return f"give each person a new one under People or with {invite}, and open a new crowd link"


def _contents(rows: dict[str, int]) -> str:
    studies = counted(rows["study"], "study", "studies")
    return f"{studies} (items: {rows['item']:,}, ratings: {rows['rating']:,})"
