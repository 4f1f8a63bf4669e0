"""The experiments of the aaPU slides, for docs/aapu.md."""
