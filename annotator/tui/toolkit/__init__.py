"""What views are built from. Only this package uses Textual's private names."""
