"""What a daemon stands on: the YAML loader, the MQTT session, the control socket and SQLite."""
