"""Training the shipped morph detector: `python -m bonaface.training.morph`."""
