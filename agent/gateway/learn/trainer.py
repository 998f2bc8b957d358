"""Runs a job in a child process, which gets only the processor time that nothing else wants."""

import asyncio
import os
import pickle
import sys
from contextlib import suppress
from typing import Any

from .errands import Situation
from .errors import LearningError

LONGEST_JOB_S = 1800.0
#: Unlike a nice process, an idle one gives up the processor the moment the daemon wakes.
POLICY = os.SCHED_IDLE
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


async def run_job(situation: Situation, job: str, *arguments: object) -> Any:
    """Call a method of `jobs.Jobs`. Raises LearningError."""
    pipe = asyncio.subprocess.PIPE
    command = (sys.executable, "-P", "-m", f"{__package__}.jobs")
    try:
        child = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | _ONE_THREAD
        )
    except OSError as error:
        raise LearningError(f"the trainer cannot start: {error.strerror}") from error
    try:
        with suppress(OSError):
            os.sched_setscheduler(child.pid, POLICY, os.sched_param(0))
        async with asyncio.timeout(LONGEST_JOB_S):
            result, complaint = await child.communicate(pickle.dumps((situation, job, arguments)))
    except TimeoutError:
        raise LearningError(f"the trainer had not finished after {LONGEST_JOB_S:g} s") from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise LearningError(f"the trainer failed: {cause}")
    return pickle.loads(result)
