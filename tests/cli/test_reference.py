"""The pages that are made from the code, and the code that stands in a page."""

import re
import subprocess
import sys

from support.tenon import REPOSITORY


def pages_in(folder):
    return {page.name: page.read_text() for page in folder.iterdir()}


def test_the_reference_is_current(tenon):
    written = tenon.folder / "reference"
    script = REPOSITORY / "scripts/write_reference.py"
    subprocess.run([sys.executable, script, tenon.binary, written], env=tenon.env, check=True)
    assert "| `overlap` | duration | `5m` |" in pages_in(written)["flow.md"]
    assert pages_in(written) == pages_in(REPOSITORY / "docs/reference"), "run `make reference`"


def test_the_guides_connector_compiles():
    (code,) = re.findall(r"```c\n(.*?)```", (REPOSITORY / "CONTRIBUTING.md").read_text(), re.DOTALL)
    glib = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    warnings = ["-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers"]
    command = ["cc", "-fsyntax-only", *warnings, f"-I{REPOSITORY / 'src'}", *glib, "-xc", "-"]
    subprocess.run(command, input=code, text=True, check=True)
