"""`foveal info`."""

import json

import click
from rich import box
from rich.console import Console
from rich.table import Table

import foveal
from foveal import _core


@click.command("info")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def command(as_json: bool) -> None:
    """Show the build, SIMD target, threads, operators and dtypes."""
    build = foveal.build_info()
    threads = foveal.get_num_threads()
    operators = _core.operators()
    if as_json:
        click.echo(json.dumps({**build, "threads": threads, "operators": operators}, indent=2))
        return

    click.echo(f"foveal   {build['version']}")
    click.echo(f"SIMD     {build['simd']} (available: {', '.join(_core.simd_targets())})")
    click.echo(f"threads  {threads}")
    click.echo(f"JPEG     {build['jpeg']}")
    click.echo(f"CUDA     {build['cuda'] or 'not built'}")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("operator", no_wrap=True)
    table.add_column("runs on", no_wrap=True)
    table.add_column("dtypes")
    for op in operators:
        devices = "cpu, cuda" if op["has_cuda_kernel"] else "cpu"
        table.add_row(op["name"], devices, " ".join(op["dtypes"]) or "any")
    Console().print(table)
