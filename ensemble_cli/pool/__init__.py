"""A fold's trained networks, and the selections made among them."""
