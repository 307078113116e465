"""Tables, figures, pages and verdicts, made from stored results."""
