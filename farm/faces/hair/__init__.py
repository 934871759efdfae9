"""Scalp hair, brows, beards and lashes, as strands. They are grown in millimetres."""
