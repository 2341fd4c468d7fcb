"""The numbers that the plots draw, from a Diagnosis. Draws are counted by position, from 0."""
