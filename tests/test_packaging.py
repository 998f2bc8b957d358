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
