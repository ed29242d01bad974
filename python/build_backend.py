"""The PEP 517 backend, which packs the Python sources and the varfit executable into a wheel.

It uses only the standard library, so that installing from git needs Go and no package index.
scripts/release runs it as a program: build_backend.py DIRECTORY EXECUTABLE OS/ARCH VERSION.
"""

import base64
import hashlib
import os
import re
import stat
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

PACKAGE_ROOT = Path(__file__).resolve().parent
REPOSITORY_ROOT = PACKAGE_ROOT.parent

# The Linux executable is static, so it runs with either C library. Go 1.27 requires macOS 13.
PLATFORM_TAGS = {
    "linux/amd64": ["manylinux_2_17_x86_64", "musllinux_1_1_x86_64"],
    "linux/arm64": ["manylinux_2_17_aarch64", "musllinux_1_1_aarch64"],
    "darwin/amd64": ["macosx_13_0_x86_64"],
    "darwin/arm64": ["macosx_13_0_arm64"],
    "windows/amd64": ["win_amd64"],
    "windows/arm64": ["win_arm64"],
}


def convert_version(go_version: str) -> str:
    """Return the PEP 440 version for a Go module version. A pseudo-version becomes a development release."""
    match = re.fullmatch(r"v?(\d+(?:\.\d+)*)(?:-(a|b|rc)[a-z]*\.?(\d+))?(.*)", go_version)
    release, phase, number, suffix = match.groups("") if match else ("0.0.0", "", "", go_version)
    local_version = ".".join(re.findall(r"[a-z0-9]+", suffix.lower()))
    return release + phase + number + (f".dev0+{local_version}" if local_version else "")


def format_metadata(version: str) -> str:
    """Return the wheel's METADATA file, from pyproject.toml."""
    project = tomllib.loads((PACKAGE_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = ["Metadata-Version: 2.4", "Name: varfit", f"Version: {version}", f"Summary: {project['description']}"]
    lines += ["License-File: LICENSE", "License-File: NOTICE", f"Requires-Python: {project['requires-python']}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in project["dependencies"]]
    for extra, requirements in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}"]
        lines += [f'Requires-Dist: {requirement}; extra == "{extra}"' for requirement in requirements]
    return "\n".join(lines) + "\n"


def format_record_line(name: str, content: bytes) -> str:
    """Return a file's line in the wheel's RECORD."""
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(directory: Path, executable: Path, target: str, go_version: str) -> str:
    """Write the wheel for target, such as linux/amd64, into directory, and return its file name."""
    if target not in PLATFORM_TAGS:
        sys.exit(f"the target is {target}; it must be one of {', '.join(PLATFORM_TAGS)}")
    version = convert_version(go_version)
    information = f"varfit-{version}.dist-info"
    executable_name = f"varfit/bin/{executable.name}"
    tag_lines = "".join(f"Tag: py3-none-{tag}\n" for tag in PLATFORM_TAGS[target])
    sources = sorted((PACKAGE_ROOT / "varfit").glob("*.py"))
    files = {f"varfit/{path.name}": path.read_bytes() for path in sources} | {
        "varfit/py.typed": b"",
        executable_name: executable.read_bytes(),
        f"{information}/licenses/LICENSE": (REPOSITORY_ROOT / "LICENSE").read_bytes(),
        f"{information}/licenses/NOTICE": (REPOSITORY_ROOT / "NOTICE").read_bytes(),
        f"{information}/METADATA": format_metadata(version).encode(),
        f"{information}/WHEEL": f"Wheel-Version: 1.0\nGenerator: varfit\nRoot-Is-Purelib: false\n{tag_lines}".encode(),
    }
    record = "".join(format_record_line(name, content) for name, content in files.items())
    files[f"{information}/RECORD"] = f"{record}{information}/RECORD,,\n".encode()

    wheel_name = f"varfit-{version}-py3-none-{'.'.join(PLATFORM_TAGS[target])}.whl"
    with zipfile.ZipFile(directory / wheel_name, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, so that a rebuild has the same checksum
            entry.external_attr = (stat.S_IFREG | (0o755 if name == executable_name else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel_name


def run_go(*arguments: str) -> str:
    """Run the go command in the repository's root, and return its output."""
    environment = os.environ | {"CGO_ENABLED": "0"}
    try:
        return subprocess.check_output(["go", *arguments], cwd=REPOSITORY_ROOT, env=environment, text=True)
    except FileNotFoundError:
        sys.exit("building varfit from source requires Go 1.27 or later on the PATH; a release wheel does not")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """Build the executable for this machine, and write its wheel."""
    system, architecture, suffix = run_go("env", "GOOS", "GOARCH", "GOEXE").splitlines()
    with tempfile.TemporaryDirectory() as directory:
        executable = Path(directory, "varfit" + suffix)
        run_go("build", "-trimpath", "-ldflags=-s -w", "-o", str(executable), "./cmd/varfit")
        go_version = subprocess.check_output([executable, "--version"], text=True).split()[-1]
        return write_wheel(Path(wheel_directory), executable, f"{system}/{architecture}", go_version)


class UnsupportedOperation(Exception):
    """PEP 517's signal that a frontend must build the wheel directly."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Fail: the Go sources lie outside this directory."""
    raise UnsupportedOperation("varfit has no source distribution; install it from a wheel or from git")


if __name__ == "__main__":
    print(write_wheel(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4]))
