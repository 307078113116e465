"""Configs, planning, running and the result store."""
