"""Guards: extracted from a converter's source as conditions, and evaluated against nodes."""
