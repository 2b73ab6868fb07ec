"""The figures in docs/training.md: every method on the same data, beside the shipped detectors."""
