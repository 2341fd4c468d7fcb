"""From arrays of draws to rates, a burn-in and error bounds. Nothing here knows a label.

A *column* is one scalar's draws. Arrays of columns or of series are ``(series, chain, draw)``.
"""
