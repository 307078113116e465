"""The level of every test. It stands apart so that stored results are shown without SciPy."""

CHANCE = 0.05
