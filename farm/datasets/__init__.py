"""A dataset's files: their layout, and how they are written, read, checked and exported."""
