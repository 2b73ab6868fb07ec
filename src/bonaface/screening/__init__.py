"""The `Screener`: each step adds its findings to a `Case`, and `decide` turns them into the outcome."""
