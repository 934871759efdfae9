"""The HTTP server: REST, metrics and the status page."""
