"""Benchmarks of the agent beside its peers; run them with `make bench`."""
