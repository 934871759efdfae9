"""Alembic's entry point. `Ledger.migrate` hands it a connection inside a transaction."""

from alembic import context

from farm.ledger.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
