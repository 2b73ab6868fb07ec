"""Quality, findings and a profile in, an outcome out."""
