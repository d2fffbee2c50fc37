"""Judges: what each is asked, how its replies are read, and tuning."""

READING = "reading"
"""In a judge's details: the rules that its replies were read by. Up to 0.2.0 there was none."""
READING_RULES = 2
