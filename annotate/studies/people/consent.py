"""A consent text to start from, and what tells one wording from another."""

import hashlib

from annotate.errors import UserError

_TEXT = """\
**What you will do.** You will read requests to AI systems, and their replies, and answer \
questions about them. The answers are used in research on how such systems are evaluated.

**What you may see.** Some text may be offensive or upsetting, or may describe crime, violence \
or other harm. Nobody will ask you to act on it.

**You stay in control.** Taking part is voluntary. You can skip any item without penalty, leave \
out whole topics, hide each text until you choose to read it, take breaks, and stop at any time.

**What is recorded.** Your name or participant id, your answers and notes, and when and how \
quickly you answer. Some items have known answers and are used to check quality. Your answers \
may be published under a pseudonym. Please put nothing personal in your notes.

**Your data.** You can ask for your name and ids to be erased. Your answers then stay under the \
pseudonym.

**Questions and requests.** {contact}

By agreeing, you confirm that you are 18 or older, have read this page, and choose to take part.
"""


def suggested_consent(contact: str) -> str:
    """`contact` says how a participant reaches the researchers."""
    if not contact.strip():
        raise UserError("Say how participants can reach you: the consent page ends with that.")
    return _TEXT.format(contact=contact.strip())


def consent_version(text: str) -> str:
    """It changes with any word, and not with the spaces between them."""
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:16]
