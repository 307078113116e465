"""Decompositions and paired tests."""
