"""Training the appearance network and measuring the liveness cues."""
