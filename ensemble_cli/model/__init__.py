"""A fitted ensemble as plain arrays. Needs NumPy alone."""
