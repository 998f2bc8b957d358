"""pytest fixtures for driver authors. Name this module in `pytest_plugins`, or pass it to `pytest -p`."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any

import pytest
import pytest_asyncio

from .bench import Bench
from .emulator import Keys

pytest.register_assert_rewrite(f"{__package__}.contract")


@pytest_asyncio.fixture
async def start_bench(tmp_path_factory: pytest.TempPathFactory) -> AsyncIterator[Callable[..., Awaitable[Bench]]]:
    """`await start_bench(driver, modes, emulator={attribute: value}, **settings)` gives a running `Bench`."""
    async with AsyncExitStack() as stack:

        async def start(
            driver: str, modes: Sequence[Keys] | None = None, emulator: Keys | None = None, **settings: Any
        ) -> Bench:
            bench = Bench(driver, tmp_path_factory.mktemp("bench"), modes, **settings)
            for name, value in (emulator or {}).items():
                if not hasattr(bench.emulator, name):
                    raise AttributeError(f"the emulator of {driver} has no attribute {name!r}")
                setattr(bench.emulator, name, value)
            return await stack.enter_async_context(bench)

        yield start
