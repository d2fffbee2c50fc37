"""Users' and models' text, made safe for a terminal."""


def printable(text: str) -> str:
    """Replace control codes, which a terminal would obey, by spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def labelled_text(label: str, text: str) -> str:
    """Format text of several lines as an indented block under a label."""
    return f"  {printable(label)}: " + "\n    ".join(map(printable, text.split("\n")))
