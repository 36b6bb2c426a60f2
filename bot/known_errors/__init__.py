"""Errors that maintainers answer over and over: their format, and how one is recognised in a log.

The entries themselves are data in each converter's package, and in a repository's own file.
"""
