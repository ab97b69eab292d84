"""Benchmarks. evals/README.md gives their methods."""
