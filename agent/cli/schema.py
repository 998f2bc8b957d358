import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

INTRODUCTION = """\
# Configuration reference

Every key of both YAML files. [Configuration](configuration.md) explains how they are read. `NAME` is a name of your
choice, and `[]` an item of a list. `modegate schema --write docs` generates this page from the code."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--aggregator", action="store_true", help="print the schema of the aggregator's YAML, not the gateway's")
    add("--reference", action="store_true", help="print every key of both, as Markdown")
    add("--write", type=Path, metavar="FOLDER", help="write both schemas and the reference there")


def run(arguments: Namespace) -> int:
    files = generated_files()
    if arguments.write:
        for name, text in files.items():
            (arguments.write / name).write_text(text, encoding="utf-8")
    elif arguments.reference:
        print(files["reference.md"], end="")
    else:
        print(files[f"{'aggregator' if arguments.aggregator else 'gateway'}.schema.json"], end="")
    return 0


def generated_files() -> dict[str, str]:
    """They cover the plugins that are installed."""
    from ...drivers.registry import DRIVERS, FORMATS
    from ..aggregator.settings import AggregatorSettings
    from ..gateway.config import TOP_LEVEL
    from ..gateway.settings import ModeSettings, PayloadSettings, RadioSettings
    from ..service.schema_json import json_schema
    from ..service.schema_outline import Choice, Section
    from ..service.schema_reference import reference

    drivers = {
        name: Section((driver.settings_type,), {"modes": Section((driver.mode_type, ModeSettings))})
        for name in DRIVERS.names()
        if (driver := DRIVERS.load(name))
    }
    formats = {name: Section((kind.settings_type,)) for name in FORMATS.names() if (kind := FORMATS.load(name))}
    entries = {
        "radios": Choice("driver", RadioSettings, drivers),
        "payloads": Choice("format", PayloadSettings, formats),
    }
    outlines = {"gateway": Section(TOP_LEVEL, entries), "aggregator": Section((AggregatorSettings,))}
    pages = [reference(f"{name}.yaml", outline) for name, outline in outlines.items()]
    return {"reference.md": "\n\n".join([INTRODUCTION, *pages]) + "\n"} | {
        f"{name}.schema.json": json.dumps(json_schema(f"modegate {name}", outline), indent=1) + "\n"
        for name, outline in outlines.items()
    }
