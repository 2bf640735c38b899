"""Runs on the connection, and in the transaction, that foldwise.store.schema.migrate passes in.

On SQLite, a batch that copies a table with a `number` needs `table_kwargs={"sqlite_autoincrement": True}`.
"""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
