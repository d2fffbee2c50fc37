"""Crowd links, joining through one, and payment."""
