"""Scalp hair, brows, beards and lashes, as strands. Lengths are in millimetres until strands are put in the world."""
