"""The SQLite file: its connection, tables and views."""
