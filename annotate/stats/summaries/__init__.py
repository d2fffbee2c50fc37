"""Whole results, each put together from the statistics below."""
