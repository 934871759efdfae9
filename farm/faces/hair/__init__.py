"""Scalp hair, brows, beards and lashes, as strands."""
