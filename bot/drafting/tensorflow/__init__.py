"""Calls of a TensorFlow op for its generated test: guessed from its definition, or taken from a model."""
