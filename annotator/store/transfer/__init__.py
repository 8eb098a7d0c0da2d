"""Moving data between studies."""
