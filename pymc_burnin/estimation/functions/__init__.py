"""First stage: what is monitored? Standardised series, but for constants and copies."""
