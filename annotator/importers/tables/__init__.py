"""CSV and JSON tables, and files described by a mapping."""
