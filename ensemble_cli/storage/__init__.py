"""Runs and finished work on disk."""
