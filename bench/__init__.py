"""Benchmarks and the soak run. They start real processes and are no part of the distribution."""
