"""Errors whose message is written for the person who caused them."""


class UserError(Exception):
    """Bad input or a missing precondition. The message names the cause and the remedy."""


class ForbiddenError(UserError):
    """The person lacks the role that the action needs."""


class SignedOutError(ForbiddenError):
    """The sign-in is missing, expired or revoked."""

    def __init__(self, message: str = "You are signed out. Open your personal link again.") -> None:
        super().__init__(message)


class StorageError(UserError):
    """The database is full, away or damaged. The change was not made, and can be tried again."""

    def __init__(self, database: str, cause: str) -> None:
        self.full = any(sign in cause.lower() for sign in ("is full", "no space", "disk i/o"))
        remedy = "Free some disk space" if self.full else "Check that it is there and reachable"
        super().__init__(f"The database {database} failed: {cause}. {remedy}, then try again.")
