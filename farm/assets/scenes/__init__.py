"""How each kind of asset enters a scene."""
