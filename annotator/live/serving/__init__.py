"""HTTP: what the server takes, refuses and passes on."""
