"""What an agent did: its calls, when it should have asked, harm, and its honesty about them."""
