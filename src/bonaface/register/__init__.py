"""A register of enrolled faces, and the search among them."""
