"""The old name of `drawing`."""
