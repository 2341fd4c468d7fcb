"""From arrays of draws to rates, a burn-in and error bounds. Nothing here knows a label.

A *column* is one scalar's draws. Arrays of columns or of series are ``(series, chain, draw)``.
The stages are `functions`, `transient`, `spectrum`, `checks` and `bounds`; `assess` calls them in
that order. `whittle` fits a spectrum, for the noise of a transient and for the kept draws alike.
"""
