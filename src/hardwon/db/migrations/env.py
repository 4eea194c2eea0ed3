"""Alembic's entry point. The caller supplies the connection and owns the transaction."""

from alembic import context

from hardwon.db.schema import VERSION_TABLE, home

connection = context.config.attributes["connection"]
context.configure(connection=connection, version_table=VERSION_TABLE, version_table_schema=home(connection))
context.run_migrations()
