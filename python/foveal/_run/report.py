"""The table that ends `foveal run`."""

from rich import box
from rich.console import Console
from rich.table import Table

from foveal._run.ledger import OperatorStats

# In a log, a row stays on one line.
_LOG_WIDTH = 200


def print_report(stats: dict[str, OperatorStats], *, verify: bool) -> None:
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    used = {name: row for name, row in stats.items() if row["calls"] or row["declined"]}
    if not used:
        console.print("foveal: the program called nothing that foveal takes over")
        return

    table = Table(title="foveal", title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("operator", overflow="fold")
    checks = ["largest difference", "speed-up", "mismatches"] if verify else []
    for heading in ["calls", "time", *checks, "declined"]:
        table.add_column(heading, justify="right")
    table.add_column("why")
    for name, row in sorted(used.items(), key=lambda item: -item[1]["seconds"]):
        reasons = sorted(row["reasons"].items(), key=lambda item: -item[1])
        table.add_row(
            name,
            str(row["calls"]),
            _duration(row["seconds"]) if row["calls"] else "",
            *(_verification(row) if verify else []),
            str(row["declined"]),
            "\n".join(f"{reason} ({count})" for reason, count in reasons),
        )
    console.print(table)
    if verify:
        console.print(_verdict(used))


def _verification(row: OperatorStats) -> list[str]:
    if not row["verified"]:
        return ["", "", ""]
    speedup = row["original_seconds"] / max(row["verified_seconds"], 1e-9)
    return [f"{row['max_difference']:.2g}", f"{speedup:.1f}x", str(row["mismatches"])]


def _verdict(stats: dict[str, OperatorStats]) -> str:
    wrong = [name for name, row in stats.items() if row["mismatches"]]
    if wrong:
        return f"foveal: verification FAILED for {', '.join(wrong)}"
    verified = sum(row["verified"] for row in stats.values())
    return f"foveal: calls compared with the original: {verified}, and none differs"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"
