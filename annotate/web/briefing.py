"""What the card needs once for a study: its guidelines, questions and limits."""

from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt

from annotate.studies.access import OpenStudy
from annotate.studies.labelling.claiming import harm_domains
from annotate.studies.people.consent import consent_version
from annotate.tasks.options import MAX_TEXT_CHARACTERS


def _renderer(*disabled: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["image", *disabled])


_WITH_LINKS = _renderer()
_WITHOUT_LINKS = _renderer("link", "autolink", "reference")


def safe_html(markdown: str, *, links: bool) -> str:
    """Formatted text, with no HTML of its own and no image."""
    return str((_WITH_LINKS if links else _WITHOUT_LINKS).render(markdown))


@lru_cache(maxsize=64)
def _page(markdown: str) -> str:
    return safe_html(markdown, links=True)


def briefing(study: OpenStudy) -> dict[str, Any]:
    task = study.task
    return {
        "version": study.task_version,
        "title": task.title or task.name,
        "warning": task.warning or "Some items may be upsetting. You may skip any of them.",
        "guidelines_html": _page(task.guidelines),
        "consent_html": _page(study.settings.consent),
        "consent_version": consent_version(study.settings.consent),
        "notice": study.settings.notice,
        "questions": [question.model_dump(mode="json") for question in task.questions],
        "limits": {"text": MAX_TEXT_CHARACTERS},
        "domains": harm_domains(study),
        "break_minutes": study.settings.break_minutes,
        "lease_minutes": study.settings.lease_minutes,
    }
