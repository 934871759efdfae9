"""Tops, headwear, facewear and eyewear, made to fit each figure."""
