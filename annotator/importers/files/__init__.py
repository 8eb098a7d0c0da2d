"""From paths and bytes to text and JSON values."""
