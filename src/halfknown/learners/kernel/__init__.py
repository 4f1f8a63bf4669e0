"""The double-hinge PU problem with a kernel model, solved exactly in its dual."""
