"""Graph transformations that several converters have in common."""
