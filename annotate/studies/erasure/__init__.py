"""Erase a person's identity, from the database and from its safety copies."""
