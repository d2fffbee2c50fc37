"""One link through which many people join a study."""

from annotate.api.parts import StudyPart
from annotate.api.summary import Summary, listed
from annotate.options import command


class Crowds(StudyPart):
    def crowds(self) -> Summary:
        """The study's crowd links, newest first."""
        from annotate.studies.people.crowds import CrowdRow, list_crowds

        found = list_crowds(self.opened)
        opening = command(
            "crowd STUDY --participants N --items N --code CODE",
            "study.open_crowd(participants, items, code)",
        )
        text = "\n".join(crowd.summary for crowd in found)
        return listed(
            "crowds", CrowdRow, found, text or f"No crowd link yet. Open one with {opening}."
        )

    def open_crowd(
        self,
        participants: int,
        items: int,
        code: str,
        *,
        screened_out_code: str = "",
        contact: str | None = None,
        days: float | None = None,
        base_url: str | None = None,
    ) -> Summary:
        """The result has the `link` for Prolific, and a `plain_link` that asks for an id.

        With `contact`, a study that has no consent page gets the suggested one.
        """
        from annotate.studies.people import crowds
        from annotate.studies.people.consent import suggested_consent

        study, days = self.opened, crowds.CROWD_DAYS if days is None else days
        consent = "" if contact is None else suggested_consent(contact)
        token = crowds.open_crowd(
            study, participants, items, code, screened_out_code, days, consent
        )
        if consent and not study.settings.consent:
            self.feedback.tell(
                "The study now has the suggested consent page. Check it under Settings."
            )
        self.feedback.tell(
            f"Give Prolific this address. It is shown only once, and is open for {days:g} days."
        )
        return self._crowd_links(token, base_url)

    def close_crowd(self, id: int | None = None) -> Summary:
        """Let nobody else join through one link, or through any. Those who joined can finish."""
        from annotate.studies.people.crowds import close_crowd, list_crowds

        study = self.opened
        open_ones = [crowd.id for crowd in list_crowds(study) if crowd.open or crowd.archived]
        for each in [id] if id is not None else open_ones:
            close_crowd(study, each)
        return self.crowds()

    def extend_crowd(self, id: int, participants: int, days: float) -> None:
        """Change the number of places, and keep the link open for `days` from now."""
        from annotate.studies.people.crowds import extend_crowd

        extend_crowd(self.opened, id, participants, days)

    def replace_crowd_link(self, id: int | None = None, *, base_url: str | None = None) -> Summary:
        """For a link that was lost or has leaked, by default the newest.

        The old one admits no newcomer, and still serves those who have joined.
        """
        from annotate.studies.people.crowds import list_crowds, replace_link

        study = self.opened
        if id is None:
            id = next((crowd.id for crowd in list_crowds(study)), 0)
        return self._crowd_links(replace_link(study, id), base_url)

    def _crowd_links(self, token: str, base_url: str | None) -> Summary:
        from annotate.studies.people.crowds import crowd_url

        address = self.workspace.context.address(base_url)
        link, plain = crowd_url(address, token), crowd_url(address, token, prolific=False)
        return Summary({"link": link, "plain_link": plain}, link)
