"""Sites, traces and training environments."""
