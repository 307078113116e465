"""Ensembles of small neural networks for regression."""

__version__ = "0.1.0"
