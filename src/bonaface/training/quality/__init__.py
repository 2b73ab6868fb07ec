"""Training of the network that sees what covers a face, and whether the face is a person's."""
