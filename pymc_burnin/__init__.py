"""Burn-in and error bounds for PyMC and ArviZ."""
