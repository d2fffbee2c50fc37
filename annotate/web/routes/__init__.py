"""Plain HTTP beside the pages: signing in, and what the card calls."""
