"""The ways in: REST, status page, metrics, command line and Python client."""
