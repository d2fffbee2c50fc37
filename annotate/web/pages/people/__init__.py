"""The tabs of People. The first lists the members."""

from annotate.web.pages.people.members import show

__all__ = ["show"]
