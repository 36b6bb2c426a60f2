"""The types that every layer shares. Nothing here imports from another package of optriage."""
