"""The skin's maps, painted afresh for each face. Lengths here are millimetres on the template."""
