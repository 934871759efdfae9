"""All that is around the subject: camera, light, backdrop, things in the way, and the film."""
