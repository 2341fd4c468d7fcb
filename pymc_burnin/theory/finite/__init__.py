"""Exact constants and errors of a chain whose transition matrix is known.

SciPy is imported inside the functions that use it, to keep it out of ``import pymc_burnin``.
"""
