"""Both ends of a federated round, free of I/O and of clocks."""
