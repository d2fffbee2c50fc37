"""The tabs of Settings. The first holds the study's own settings."""

from annotate.web.pages.settings.study import show

__all__ = ["show"]
