"""A model and a registry in, findings out. `analysis.analyze` runs them all."""
