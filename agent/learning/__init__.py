"""Training the progressive network."""
