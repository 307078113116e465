"""Requests for networks, and the trainers that meet them in batches."""
