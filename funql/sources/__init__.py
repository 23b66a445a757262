"""Opens a source: a table in memory, a table in an engine, or a database of several tables."""
