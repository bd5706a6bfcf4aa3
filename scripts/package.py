"""Packs target/release/sluicebox into an archive and a wheel, in target/package."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
OUTPUT = ROOT / "target/package"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE)
    return done.stdout.decode()


def linked_crates() -> list[dict[str, Any]]:
    """Sluicebox itself comes first."""
    tree = run("cargo", "tree", "--locked", "--edges=normal", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    known = json.loads(run("cargo", "metadata", "--locked", "--format-version=1"))
    crates = [c for c in known["packages"] if (c["name"], f"v{c['version']}") in linked]
    return sorted(crates, key=lambda crate: crate["name"] != "sluicebox")


def notices(crates: list[dict[str, Any]]) -> str:
    """Each text once, under the crates that carry it. Some hold C libraries in a folder."""
    users: dict[str, list[str]] = {}
    for crate in (crate for crate in crates if crate["source"]):
        folder = Path(crate["manifest_path"]).parent
        files = [*folder.glob("*"), *folder.glob("*/*")]
        texts = {
            file.read_text(errors="replace")
            for file in files
            if file.is_file()
            and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))
        }
        for text in sorted(texts) or [f"Under {crate['license']}.\n"]:
            users.setdefault(text, []).append(f"{crate['name']} {crate['version']}")
    return "\n".join(
        f"=== {', '.join(names)}\n\n{text}" for text, names in users.items()
    )


def archive(version: str, credits: str) -> Path:
    """Returns the folder that it packed."""
    folder = OUTPUT / f"sluicebox-{version}-linux-{platform.machine()}"
    for name in ("docs", "deploy"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "NOTICES.txt").write_text(credits)
    run("strip", "-o", folder / "sluicebox", "target/release/sluicebox")
    print(shutil.make_archive(str(folder), "gztar", OUTPUT, folder.name))
    return folder


def wheel(crate: dict[str, Any], packed: Path) -> None:
    """The binary is the wheel's one script."""
    name, folder = f"sluicebox-{crate['version']}", packed / "wheel"
    info, scripts = folder / f"{name}.dist-info", folder / f"{name}.data/scripts"
    info.mkdir(parents=True)
    scripts.mkdir(parents=True)
    shutil.copy(packed / "sluicebox", scripts)
    for text in ("LICENSE", "NOTICES.txt"):
        shutil.copy(packed / text, info)
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: sluicebox\nVersion: {crate['version']}\n"
        f"Summary: {crate['description']}\nLicense: {crate['license']}\n"
        "Requires-Python: >=3.15\n"
    )
    # Not manylinux, as it uses the system's OpenSSL and Cyrus SASL.
    (info / "WHEEL").write_text(
        "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n"
        f"Tag: py3-none-linux_{platform.machine()}\n"
    )
    run(sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", OUTPUT)
    print(*OUTPUT.glob("*.whl"))


def main() -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    crates = linked_crates()
    packed = archive(crates[0]["version"], notices(crates))
    wheel(crates[0], packed)
    shutil.rmtree(packed)


if __name__ == "__main__":
    main()
