"""Assets that users bring: read once at upload, kept by content hash, and drawn by the generator."""
