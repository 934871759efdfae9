"""Who renders what, and what happens when that goes wrong. It reaches workers through a protocol."""
