"""One actor under a grid of expressions, viewpoints and lights, or performing a sequence."""
