"""Choosing a converter, and where its registry comes from: a snapshot, a release, a checkout or a file."""
