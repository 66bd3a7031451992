"""All SQL: the tables, their migrations and the queries, for SQLite and MySQL alike."""
