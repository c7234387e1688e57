"""Each module is one command that repeats a figure in docs/results.md."""
