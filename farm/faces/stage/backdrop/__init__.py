"""What is behind the subject. It is painted flat and composited, so it costs no rays."""
