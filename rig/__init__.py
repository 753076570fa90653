"""Real processes on loopback, for the tests, the soak run and the benchmarks. Not part of the distribution."""
