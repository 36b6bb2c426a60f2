"""Generates models from the converters' conditions, and compares each verdict with what the real converter does."""
