"""The workflow: import, people and roles, assignment, adjudication, gold and export."""
