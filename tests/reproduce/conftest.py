from tests.rig.hub import front, repo

__all__ = ["front", "repo"]
