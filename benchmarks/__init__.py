"""Every figure of the docs comes from a module here: `python -m benchmarks.NAME --help`."""
