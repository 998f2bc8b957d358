import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_package_in_the_tree_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(("modegate", *marker.parent.relative_to(ROOT).parts))
        for top in ("agent", "drivers", "firmware_bridge", "models", "systemd")
        for marker in (ROOT / top).rglob("__init__.py")
    }
    assert set(listed) == {"modegate", *found}


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_an_install_from_a_git_url_runs_outside_the_checkout(tmp_path):
    """pip builds a wheel from the clone and installs that, so this covers both ways."""
    clone, site = tmp_path / "clone", tmp_path / "site"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__"))
    run("git", "init", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All", cwd=clone)
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    trace = tmp_path / "trace.csv"
    rows = (
        f"{10 * seq + phase},{mode}-1,{mode},5,,1,{seq}" for seq in range(200) for phase, mode in ((1, "a"), (4, "b"))
    )
    trace.write_text("\n".join(["time_s,node,mode,airtime_ms,rssi_dbm,priority,seq", *rows]))
    # -S leaves out the development install, which would otherwise supply whatever the wheel lacks.
    environment = os.environ | {"PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
    command = (sys.executable, "-S", site / "bin" / "modegate", "replay", trace, "--json")
    result = json.loads(run(*command, cwd=tmp_path, env=environment))
    assert result["policy"] == "pnn"
    assert result["coverage"] > 0.8
