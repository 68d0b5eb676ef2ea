"""Finds the image files under some paths."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from foveal._scan.findings import Finding, is_named_as_image
from foveal._scan.pool import map_in_order


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    unreadable: list[Finding] = field(default_factory=list)
    other_files: int = 0

    def extend(self, other: "Listing") -> None:
        self.files += other.files
        self.folders += other.folders
        self.linked_folders += other.linked_folders
        self.unreadable += other.unreadable
        self.other_files += other.other_files


def find_images(paths: Iterable[str], threads: int, on_found: Callable[[int], None]) -> Listing:
    """The files among `paths`, and those under them that are named as images, sorted.

    Links are followed, and a folder is entered once however many lead to it. They come last, so
    that a folder goes by its own name where it can.
    """
    found = Listing()
    for path in dict.fromkeys(paths):
        (found.folders if os.path.isdir(path) else found.files).append(path)
    entered: set[tuple[int, int]] = set()
    while waiting := found.folders or found.linked_folders:
        folders = [folder for folder in sorted(waiting) if _is_new(folder, entered)]
        waiting.clear()
        for listing in map_in_order(_list_folder, folders, threads, chunk=1):
            found.extend(listing)
            on_found(len(found.files))
    found.files.sort()
    return found


def _is_new(folder: str, entered: set[tuple[int, int]]) -> bool:
    try:
        status = os.stat(folder)
    except OSError:
        return True  # Listing it will fail, and say why.
    before = len(entered)
    entered.add((status.st_dev, status.st_ino))
    return len(entered) > before


def _list_folder(folder: str) -> Listing:
    listing = Listing()
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if _is_folder(entry):
                    kind = listing.linked_folders if entry.is_symlink() else listing.folders
                    kind.append(entry.path)
                elif is_named_as_image(entry.name):
                    listing.files.append(entry.path)
                elif entry.is_symlink() and not os.path.exists(entry.path):
                    # It may have led to a folder of images.
                    listing.unreadable.append(Finding(entry.path, "unreadable", "is a broken link"))
                else:
                    listing.other_files += 1
    except OSError as error:
        problem = f"is a folder that cannot be read: {error.strerror}"
        listing.unreadable.append(Finding(folder, "unreadable", problem))
    return listing


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # Such as a link to itself.
        return False
