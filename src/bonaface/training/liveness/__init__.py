"""Training the appearance cue and a camera's one-class model."""
