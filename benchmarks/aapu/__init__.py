"""The experiments of the aaPU slides, for the README beside this file."""
