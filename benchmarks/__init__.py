"""Benchmarks. `python -m benchmarks` compares tfgraph with its peers on whole models."""
