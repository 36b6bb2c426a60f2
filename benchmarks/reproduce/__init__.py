"""`optriage reproduce` beside Polygraphy, and beside a plain conversion."""
