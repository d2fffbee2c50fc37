"""Weighted rubrics, as in HealthBench: each item brings criteria that carry points and tags."""
