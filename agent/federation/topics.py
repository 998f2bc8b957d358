"""Where a round's messages travel. The aggregator's topics lie outside `modegate/`, where no gateway may write."""

AGGREGATOR = "modegate-fleet"
CALL = f"{AGGREGATOR}/call"
STATUS = f"{AGGREGATOR}/status"


def to_gateway(name: str) -> str:
    return f"{AGGREGATOR}/to/{name}"


def from_gateway(name: str) -> str:
    return f"modegate/{name}/fleet"


def sender(topic: str) -> str:
    """The broker's ACL vouches for this name; nothing inside a message could."""
    return topic.split("/")[1]
