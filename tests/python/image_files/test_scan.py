import csv
import io
import json
import os
import tracemalloc

import pytest
from click.testing import CliRunner

from foveal import JpegInfo
from foveal._cli import main

Image = pytest.importorskip("PIL.Image")

from support.jpegs import SOI, frame, offsets_of, oriented, photo  # noqa: E402
from support.pngs import samples, saved  # noqa: E402
from support.process import run_python  # noqa: E402

FILE = photo()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open(name, "wb") as file:
            file.write(content)


def png(size=(4, 4)):
    return saved(Image.new("L", size))


def scan(*arguments):
    return CliRunner().invoke(main, ["scan", *arguments], catch_exceptions=False)


def statuses(*arguments):
    result = scan("--format", "jsonl", *arguments)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    return result.exit_code, {row["path"]: row["status"] for row in rows}


def test_summary_of_a_clean_set():
    write(
        {
            "set/a.jpg": FILE,
            "set/deep/er/b.JPEG": oriented(FILE, 6),
            "set/c.Jpg": photo(10, 20, "L", progressive=True),
            "set/d.png": png(),
            "set/labels.txt": b"cat",
        }
    )
    result = scan("set", "--check")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "files         4 scanned, 0 bad, 1 skipped",
        "status        ok (4)",
        "format        JPEG (3), PNG (1)",
        "width         4 to 61, median 20",
        "height        4 to 43, median 10",
        "size          61x43 (2), 20x10 (1), 4x4 (1)",
        "orientation   1 (3), 6 (1)",
        "color space   ycbcr (2), gray (1)",
        "subsampling   4:2:0 (2), 4:0:0 (1)",
        "process       baseline (2), progressive (1)",
    ]


def test_each_kind_of_problem():
    tables = offsets_of(FILE, 0xC4)[0]
    files = {
        "cut.jpg": (FILE[:-30], "ok", "truncated"),
        "cut header.jpg": (FILE[:50], "truncated", "truncated"),
        "no end.jpg": (FILE[:-2], "ok", "irregular"),
        "early.jpg": (FILE[:-2] + b"left over" * 4 + FILE[-2:], "ok", "suspect"),
        "tables.jpg": (FILE[: tables + 4] + b"\x0f" + FILE[tables + 5 :], "ok", "damaged"),
        "hierarchical.jpg": (SOI + frame(8, 8, marker=0xC5), "ok", "unsupported"),
        "huge.jpg": (SOI + frame(65000, 65000), "too large", "too large"),
        "is truncated.jpg": (b"", "empty", "empty"),
        "empty.png": (b"", "empty", "empty"),
        "png.jpg": (png(), "misnamed", "misnamed"),
        "text.jpg": (b"404", "misnamed", "misnamed"),
        "jpeg.png": (FILE, "misnamed", "misnamed"),
        "cut.png": (png()[:-20], "ok", "truncated"),
        "no end.png": (png()[:-12], "ok", "irregular"),
        "changed.png": (png()[:-18] + b"?" + png()[-17:], "ok", "damaged"),
        "cut.bmp": (saved(samples(), "BMP")[:-99], "ok", "truncated"),
        "header.gif": (b"GIF89a", "damaged", "damaged"),
        "sound.tga": (saved(samples(), "TGA"), "ok", "ok"),
        "sound.webp": (saved(samples(), "WEBP"), "ok", "ok"),
        "unknown.exr": (b"v/1\1", "unchecked", "unchecked"),
        "png.webp": (png(), "misnamed", "misnamed"),
    }
    write({name: content for name, (content, _, _) in files.items()})
    assert statuses(".") == (1, {f"./{name}": row[1] for name, row in files.items()})
    assert statuses(".", "--check") == (1, {f"./{name}": row[2] for name, row in files.items()})
    assert "misnamed      ./png.jpg is a PNG file, not a JPEG\n" in scan(".").stdout
    assert statuses("no end.jpg", "--check") == (0, {"no end.jpg": "irregular"})
    assert statuses("early.jpg", "--check") == (1, {"early.jpg": "suspect"})


def test_the_columns_of_other_formats():
    write(
        {"a.png": png((70_000, 2)), "b.tif": saved(samples(0, 16)[..., 0], "TIFF"), "c.jpg": FILE}
    )
    result = scan(".", "--format", "jsonl")
    names = "format", "height", "width", "channels", "precision", "process"
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [[row[name] for name in names] for row in rows] == [
        ["PNG", 2, 70_000, 1, 8, None],
        ["TIFF", 37, 45, 1, 16, None],
        ["JPEG", 43, 61, 3, 8, "baseline"],
    ]
    assert list(rows[0])[:-1] == ["path", "status", "problem", *JpegInfo._fields]
    assert "45 to 70000, median 61" in result.stderr


def test_it_says_what_it_cannot_check_without_pillow():
    write({"a.png": png(), "b.bmp": saved(samples(), "BMP")})
    process = run_python("""
        import sys
        sys.modules["PIL"] = None
        from foveal._cli import main
        main(["scan", ".", "--check"])
    """)
    assert "ok (1), unchecked (1)" in process.stdout
    assert "unchecked     1: each is BMP, and Pillow is not installed" in process.stdout


def test_a_set_without_images_fails():
    write({"set/labels.txt": b"cat"})
    result = scan("set", "--check")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (1, "no image file was found")


def test_a_broken_link_to_a_folder_is_bad():
    write({"set/a.jpg": FILE})
    os.symlink("../unmounted", "set/train")
    assert statuses("set") == (1, {"set/a.jpg": "ok", "set/train": "unreadable"})


def test_goes_on_past_what_cannot_be_read(monkeypatch):
    write({"set/z.jpg": FILE, "set/locked/a.jpg": FILE, "elsewhere/b.jpg": FILE})
    os.symlink(".", "set/again")
    os.symlink("../elsewhere", "set/linked")
    os.symlink("self.jpg", "set/self.jpg")
    os.symlink("gone", "set/broken.jpg")
    os.mkfifo("set/pipe.jpg")
    scandir = os.scandir

    def refuse_locked(path):  # Permissions would not stop a test that runs as root.
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_locked)
    unreadable = ["set/locked", "set/self.jpg", "set/broken.jpg", "set/pipe.jpg", "missing"]
    assert statuses("set", "set", "missing") == (
        1,
        {"set/z.jpg": "ok", "set/linked/b.jpg": "ok", **dict.fromkeys(unreadable, "unreadable")},
    )


ODD_NAMES = [
    "=HYPERLINK(1).jpg",
    "+1.jpg",
    "-1.jpg",
    "@a.jpg",
    " =1.jpg",
    "\t=1.jpg",
    'a",=1;=2.jpg',
    "a\n=1.jpg",
    "\x1b]0;title\x07\x9b.jpg",
    "[red]:smile:.jpg",
    "\u202egpj.jpg",
    os.fsdecode(b"caf\xe9.jpg"),
]


def test_names_stay_text():
    write(dict.fromkeys(ODD_NAMES, b"bad"))
    table = scan("--", *ODD_NAMES).stdout
    assert all(line.isprintable() for line in table.split("\n"))
    assert table.count(".jpg is not a JPEG") == len(ODD_NAMES)
    assert "[red]:smile:.jpg" in table

    rows = list(csv.DictReader(io.StringIO(scan("--format", "csv", "--", *ODD_NAMES).stdout)))
    assert len(rows) == len(ODD_NAMES)
    assert all(row["path"].isprintable() and row["path"][0] in "ac." for row in rows)
    assert "./=HYPERLINK(1).jpg" in [row["path"] for row in rows]

    assert statuses("--", *ODD_NAMES) == (1, dict.fromkeys(ODD_NAMES, "misnamed"))


def test_rows_go_to_a_file_and_the_summary_to_the_terminal():
    write({"a.jpg": oriented(FILE, 8)})
    assert scan("a.jpg", "-o", "rows.csv").stdout.startswith("files         1 scanned")
    with open("rows.csv") as file:
        (row,) = csv.DictReader(file)
    assert (row["path"], row["width"], row["display_width"]) == ("a.jpg", "61", "43")
    assert "1 scanned" in scan("a.jpg", "--format", "csv").stderr


def test_bad_outputs():
    write({"a.jpg": FILE})
    assert "--output needs --format" in scan(".", "-o", "a.jpg").stderr
    assert "cannot write the rows" in scan(".", "-o", "missing/rows.csv").stderr
    assert statuses(".") == (0, {"./a.jpg": "ok"})


def test_rows_do_not_depend_on_the_threads():
    write({f"{n % 7}/{n}.jpg": SOI + frame(n + 1, 5)[: 13 if n % 3 else 9] for n in range(700)})
    one, many = (scan(".", "--format", "csv", "--threads", count) for count in "18")
    assert one.stdout == many.stdout
    assert one.stdout.count("\n") == 701
    assert "and 134 more" in many.stderr


@pytest.mark.parametrize(
    ("few", "many"), [(2000, 6000), pytest.param(10_000, 100_000, marks=pytest.mark.slow)]
)
def test_memory_grows_only_by_the_names(few, many):
    def peak(count):
        write({f"{count}/{n:06}.jpg": SOI + frame(1 + n % 997, 1 + n // 9) for n in range(count)})
        tracemalloc.start()
        try:
            assert scan(str(count), "-o", "rows.jsonl", "--threads", "1").exit_code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # Imports what the command needs.
    assert peak(many) - peak(few) < 100 * (many - few)  # A name takes about 80 bytes.
