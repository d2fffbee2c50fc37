"""What several benchmarks share. It imports none of them."""
