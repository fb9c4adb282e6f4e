"""Users' own functions, classes and middleware, measured as strategies."""
