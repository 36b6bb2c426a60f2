"""Dtypes, shapes and small values, propagated through a graph without its framework."""

NO_TENSORFLOW = "TensorFlow is not installed, so some shapes were not inferred: install `optriage[tensorflow]`."
