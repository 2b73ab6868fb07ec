"""Fitting all that depends on the matcher: its threshold and the differential detectors."""
