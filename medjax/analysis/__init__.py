"""Questions to a fitted model, whatever its kind."""
