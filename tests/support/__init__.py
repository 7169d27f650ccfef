"""Servers and processes for the tests, the demo and the benchmarks."""
