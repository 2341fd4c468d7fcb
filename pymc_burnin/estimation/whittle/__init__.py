"""The spectrum of a series, as a mixture of AR(1) spectra under Whittle's likelihood."""
