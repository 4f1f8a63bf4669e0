"""The default for several classes: a graph, a forest and a mixture, blended on held-out labels."""
