"""What this part adds to the daemon."""

from ..context import Context, Feature


async def learn(context: Context) -> None:
    if context.config.settings.schedule.policy == "pnn":
        from .learner import Learner

        await context.shared(Learner).run()


FEATURES: tuple[Feature, ...] = (learn,)
