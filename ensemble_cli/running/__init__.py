"""Planning a config's work, carrying it out and tabulating it."""
