"""Verifying an applicant on their own phone: from the back end's link to a verdict and its webhook."""
