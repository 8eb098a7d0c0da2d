"""The keys that several views share."""
