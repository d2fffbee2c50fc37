"""Converse: one method, command and page for the conversations of clarification and recovery."""
