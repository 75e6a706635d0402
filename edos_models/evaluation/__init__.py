"""Scores, calibration, member selection and reports."""
