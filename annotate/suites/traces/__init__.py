"""How an item came about: generation's verdicts, or ClarifyAgent's state at each turn."""
