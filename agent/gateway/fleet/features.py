"""What this part adds to the daemon."""

from ..context import Context, Feature


async def take_part_in_rounds(context: Context) -> None:
    if federation := context.config.fleet.federation:
        from .rounds import take_part  # a gateway with no fleet does not pay for cryptography

        await take_part(context, federation)


FEATURES: tuple[Feature, ...] = (take_part_in_rounds,)
