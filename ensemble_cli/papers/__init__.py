"""Reproducing the two papers, and judging their numbers and claims."""
