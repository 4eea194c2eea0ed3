"""Moving decision memory between stores."""
