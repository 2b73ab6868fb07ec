"""The HTTP service: the three verbs, pages for officers and the review queue."""
