"""Third stage: how fast do the kept draws mix? Rates, the slowest mode and each density at 0."""
