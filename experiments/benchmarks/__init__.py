"""What the benchmarks run, and the other programs that they time."""
