"""Scripts that rebuild the files kept in the repository."""
