"""`auto`, the recipe that needs no settings."""
