"""Dtypes, shapes and small values, propagated through a graph without its framework."""

# In a report's notes, this tells the Action to install TensorFlow and scan again.
NO_TENSORFLOW = "TensorFlow is not installed, so some shapes were not inferred: install `optriage[tensorflow]`."
