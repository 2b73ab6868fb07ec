"""What a video shows of a face (blinks, motion), and the challenge."""
