"""Simulates everything around the operator except the API server, for benchmarks and the chaos run."""
