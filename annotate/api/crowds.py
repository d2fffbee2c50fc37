"""One link through which many people join a study."""

from annotate.api.parts import StudyPart
from annotate.api.summary import Summary, listed
from annotate.options import command, option
from annotate.studies.crowds import links as crowds
from annotate.studies.crowds.links import CROWD_DAYS, MAX_COUNT, CrowdRow, crowd_url, list_crowds
from annotate.studies.people.consent import suggested_consent
from annotate.studies.progress import study_progress

__all__ = ["CROWD_DAYS", "MAX_COUNT", "CrowdPages", "CrowdRow", "Crowds"]


class Crowds(StudyPart):
    """Recruit many people through one link, from Prolific or elsewhere."""

    def crowds(self) -> Summary:
        """List the study's crowd links, newest first, each with its `id`, places and codes."""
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
        """Open a link through which participants join, consent and label their share.

        Args:
            participants: How many people may join.
            items: How many items each of them labels, check items included.
            code: The completion code, which those who finish are shown.
            screened_out_code: The code for those who miss the pass mark.
            contact: How participants can reach you. A crowd needs a consent page, and a study
                without one gets the suggested text, which ends with this.
            days: How long the link admits newcomers. The default is 14.
            base_url: The address at which people reach the app. The default is
                `ANNOTATE_BASE_URL`, then the app that `serve` started, then this computer.

        Returns:
            The `link` for Prolific, and a `plain_link` that asks for a participant id. Neither
            can be shown again.

        Example:
            >>> made = study.open_crowd(20, 30, "C0DE", contact="lab@example.org")
            >>> study.crowds()["crowds"][0]["participants"]
            20
        """
        study, days = self.opened, CROWD_DAYS if days is None else days
        consent = "" if contact is None else suggested_consent(contact)
        token = crowds.open_crowd(
            study, participants, items, code, screened_out_code, days, consent
        )
        if consent and not study.settings.consent.strip():
            self.feedback.tell(
                "The study now has the suggested consent page. Check it under People, Consent."
            )
        elif consent:
            self.feedback.warn(
                f"{option('contact')} was not used, since the study has a consent page already. "
                "Reword that under People, Consent."
            )
        self.feedback.tell(
            f"Give Prolific this address. It is shown only once, and is open for {days:g} days."
        )
        return self._crowd_links(token, base_url)

    def close_crowd(self, id: int | None = None) -> Summary:
        """Stop admitting newcomers. Those who have joined can finish.

        Args:
            id: The link to close, as `crowds` lists it. The default is every open link.

        Returns:
            The study's crowd links, as from `crowds`.
        """
        study = self.opened
        open_ones = [crowd.id for crowd in list_crowds(study) if crowd.open or crowd.archived]
        for each in [id] if id is not None else open_ones:
            crowds.close_crowd(study, each)
        return self.crowds()

    def extend_crowd(self, id: int, participants: int, days: float) -> None:
        """Change a link's number of places and its end. A closed link opens again.

        Args:
            id: The link, as `crowds` lists it.
            participants: How many people may join in all.
            days: How long it stays open, from now.
        """
        crowds.extend_crowd(self.opened, id, participants, days)

    def replace_crowd_link(self, id: int | None = None, *, base_url: str | None = None) -> Summary:
        """Replace a link that was lost or has leaked.

        The old one admits no newcomer, and still serves those who have joined.

        Args:
            id: The link, as `crowds` lists it. The default is the newest.
            base_url: The address at which people reach the app. The default is
                `ANNOTATE_BASE_URL`, then the app that `serve` started, then this computer.

        Returns:
            The new `link` and `plain_link`, as from `open_crowd`.
        """
        study = self.opened
        if id is None:
            id = next((crowd.id for crowd in list_crowds(study)), 0)
        return self._crowd_links(crowds.replace_link(study, id), base_url)

    def _crowd_links(self, token: str, base_url: str | None) -> Summary:
        address = self.workspace.context.address(base_url)
        link, plain = crowd_url(address, token), crowd_url(address, token, prolific=False)
        return Summary({"link": link, "plain_link": plain}, link)


class CrowdPages(StudyPart):
    """What the Crowd tab shows, beyond the public methods."""

    def links(self) -> tuple[list[CrowdRow], int]:
        """Return the crowd links, newest first, and how many labels the study still wants."""
        study = self.opened
        progress = study_progress(study)
        return list_crowds(study), progress.labels_wanted - progress.labels
