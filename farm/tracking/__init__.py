"""A real-time tracker of one actor: cascaded ferns that learn from a design dataset. It needs no PyTorch."""
