"""Translates a scene for Cycles and traces it. Nothing else imports bpy."""
