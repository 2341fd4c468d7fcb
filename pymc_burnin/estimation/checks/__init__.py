"""Fourth stage: is there evidence against any bound? `verdict` lists the checks."""
