"""A report on all open issues of a repository. It reads, and writes nothing to GitHub."""
