"""The gateway's end of federated rounds."""
