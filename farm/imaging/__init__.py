"""What a camera sees of a set without any light: the ground for labels and for the denoiser's guides."""
