"""The pool, and one file a trainer."""
