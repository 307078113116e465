"""What an ensemble is made of."""
