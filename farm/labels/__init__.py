"""Exact labels, worked out from a scene's geometry with no light traced."""
