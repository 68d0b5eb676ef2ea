import shutil
import subprocess
import sys

import pytest

from foveal import _core


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("nm"), reason="needs GNU nm")
def test_the_extension_exports_only_its_entry_point():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", _core.__file__], text=True)
    assert [line.split()[-1] for line in listing.splitlines()] == ["PyInit__core"]
