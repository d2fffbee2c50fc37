"""Rename, archive and delete a study."""

from __future__ import annotations

from pathlib import Path

from annotate.api.parts import StudyPart
from annotate.api.summary import Summary
from annotate.options import command


class Lifecycle(StudyPart):
    def rename(self, name: str, *, reason: str = "") -> Summary:
        """People's links, the study's runs and answers that wait in a browser all follow."""
        from annotate.studies.lifecycle import rename

        rename(self.opened, name, reason)
        before, self.context.name = self.name, name
        return Summary({"study": name}, f"The study {before!r} is now called {name!r}.")

    def archive(self, *, reason: str = "") -> Summary:
        """Hand out no more items, and leave the menus. It can still be analysed and exported."""
        return self._set_archived(True, reason, "archived")

    def unarchive(self, *, reason: str = "") -> Summary:
        """Open an archived study to its people again."""
        return self._set_archived(False, reason, "out of the archive")

    def _set_archived(self, archived: bool, reason: str, state: str) -> Summary:
        from annotate.studies.lifecycle import set_archived

        when = "is now" if set_archived(self.opened, archived, reason) else "was already"
        values = {"study": self.name, "archived": archived}
        return Summary(values, f"The study {self.name!r} {when} {state}.")

    def delete(
        self, confirm: str, *, backup: str | Path | None = None, reason: str = ""
    ) -> Summary:
        """Back up the whole database, then delete the study, whose name `confirm` must be.

        `backup` is a new file or a folder. By default it goes beside a SQLite database, and else
        into the working folder.
        """
        from annotate.studies.lifecycle import delete

        if backup is not None:
            self.workspace.context.require_owner()
        place = None if backup is None else Path(backup).expanduser()
        path = delete(self.opened, confirm, place, reason)
        how = command("study recover", "workspace.recover()")
        text = f"Deleted the study {self.name!r}. {how} brings it back from the backup {path}"
        return Summary({"study": self.name, "backup": str(path)}, text)
