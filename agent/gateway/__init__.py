"""The daemon: configuration, radio supervision, outbox and uplink."""
