"""The Ray pool, its actors, energy meters and the Blender renderer."""
