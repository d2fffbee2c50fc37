"""The record of the demo."""

from annotate.registry import Benchmark

DEMO = Benchmark("demo", demo="annotate.suites.demo.studies:load_demo")
