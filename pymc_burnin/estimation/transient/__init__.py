"""Second stage: where does the start stop mattering, and how much of it is left?"""
