"""Errors whose message is written for the person who caused them."""


class UserError(Exception):
    """Bad input or a missing precondition. The message names the cause and the remedy."""


class ForbiddenError(UserError):
    """The person is not signed in, or lacks the role that the action needs."""
