"""What a daemon holds at one moment."""

import re
from pathlib import Path


def sample(pid, state_dir, status):
    process = Path(f"/proc/{pid}")
    return {
        "memory": int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1]) / 1024,
        "descriptors": len(list((process / "fd").iterdir())),
        "threads": len(list((process / "task").iterdir())),
        "disk": sum(path.stat().st_size for path in state_dir.rglob("*")) / 2**20,
        "readings": status["readings"],
        "unaccounted": status["readings"] - status["outbox"]["delivered"] - status["outbox"]["backlog"],
    }
