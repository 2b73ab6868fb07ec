"""The figures in docs/models/baselines.md: every method on the same data."""
