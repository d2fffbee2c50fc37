"""What happens behind the card: handing out items, and taking answers back."""
