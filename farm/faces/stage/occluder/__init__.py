"""Hands near the face, and what they hold."""
