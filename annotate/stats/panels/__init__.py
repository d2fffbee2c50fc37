"""One question's ratings as arrays, and how a dataset becomes them."""
