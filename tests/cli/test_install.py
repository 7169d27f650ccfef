"""What `make install` and `make package` leave."""

import json
import subprocess

import pytest

from support.tenon import REPOSITORY, Tenon


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def test_an_installation_works_by_itself(tenon, tmp_path):
    output(REPOSITORY / "packaging/install", tenon.binary, "/opt/t", tmp_path / "stage")
    root = tmp_path / "stage/opt/t"

    with Tenon(root / "bin/tenon", tmp_path / "elsewhere") as installed:
        installed.run("init")
        assert installed.json("run", "flow.yaml")[0]["delivered"] > 0
    page = output("man", "--warnings", "--local-file", root / "share/man/man1/tenon.1")
    assert "tenon sync verify FILE|NAME" in page
    assert "anyOf" in json.loads((root / "share/tenon/definitions.schema.json").read_text())
    for name in ("tenon", "tenon-receive@"):
        unit = (root / f"lib/systemd/system/{name}.service").read_text()
        assert "ExecStart=/opt/t/bin/tenon " in unit
        assert "\nProtectSystem=strict\n" in unit


def test_bash_completes_commands_options_and_choices(tenon):
    script = tenon.write("completion", tenon.run("completion").stdout)

    def offers(typed):
        ask = 'source "$0"; COMP_WORDS=(tenon "$@"); COMP_CWORD=$#; _tenon tenon "${!#}"'
        return output(
            "bash", "-c", ask + '; echo "${COMPREPLY[@]}"', script, *typed.split(" ")
        ).split()

    assert offers("sy") == ["sync"]
    assert offers("--store run sync ver") == ["verify"]
    assert offers("run flow.yaml --fo") == ["--follow"]
    assert offers("sync repair x --a") == ["--adopt", "--all-tenants"]
    assert offers("jobs f --kind ") == ["source", "target"]
    assert offers("run ") == offers("run --store ") == []


@pytest.mark.soak
def test_the_package_names_its_libraries(tenon, tmp_path):
    binary = tenon.write("tenon", tenon.binary.read_bytes())
    binary.chmod(0o755)
    subprocess.run([REPOSITORY / "packaging/make-deb", binary], check=True)
    (package,) = tmp_path.glob("tenon_*.deb")

    assert "libpq5 (>=" in output("dpkg-deb", "--field", package, "Depends")
    assert "./usr/bin/tenon\n" in output("dpkg-deb", "--contents", package)
