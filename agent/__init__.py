"""Everything above the radios: the daemon, its scheduler and the commands."""
