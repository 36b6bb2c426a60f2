"""A stranger's link to an open file, within limits."""
