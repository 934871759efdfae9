"""Seed to scene, in NumPy."""
