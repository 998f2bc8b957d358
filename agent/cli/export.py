import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_config
from .stored_files import add_selection, check_export, selection


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    add_selection(parser, since_required=False)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--format", type=str.lower, choices=("csv", "jsonl"), help="default: csv, or jsonl if FILE's name ends so"
    )


def run(arguments: Namespace) -> int:
    from ..field.export import open_readings, unknown_sensors, write_csv, write_json_lines
    from ..field.state_dir import find_state_dir
    from ..gateway.watch.history import Selection

    state_dir, output = find_state_dir(arguments.config), arguments.output
    if output:
        check_export(output, arguments.config, state_dir)
    readings = open_readings(state_dir, Selection(**selection(arguments)))
    named_json = output and output.suffix.lower() in (".jsonl", ".ndjson", ".json")
    write = write_json_lines if arguments.format == "jsonl" or (named_json and not arguments.format) else write_csv
    with open(output or sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=bool(output)) as file:
        count = write(readings, file)
    print(f"Exported {count:,} reading(s).", file=sys.stderr)
    for advice in unknown_sensors(state_dir, arguments.sensor) if arguments.sensor and not count else ():
        print(advice, file=sys.stderr)
    return 0
