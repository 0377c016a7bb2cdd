"""Python values as bytes and back, with their types: a graph's state, and the results that a node gets again."""
