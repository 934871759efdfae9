"""Meshes, noise and rasterising. Nothing here knows what a face is."""
