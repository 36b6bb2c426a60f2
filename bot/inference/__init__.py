"""Dtypes, shapes and small values, propagated through a graph without its framework."""
