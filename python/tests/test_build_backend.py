import runpy
from pathlib import Path

import pytest

backend = runpy.run_path(Path(__file__).parents[1] / "build_backend.py")


@pytest.mark.parametrize(
    "go_version, expected",
    [
        ("v1.2.3", "1.2.3"),
        ("v1.2.3-rc.1", "1.2.3rc1"),
        ("v1.2.3-beta2", "1.2.3b2"),
        ("v0.0.0-20270110080000-abcdef123456+dirty", "0.0.0.dev0+20270110080000.abcdef123456.dirty"),
        ("(devel)", "0.0.0.dev0+devel"),
    ],
)
def test_convert_version(go_version, expected):
    assert backend["convert_version"](go_version) == expected
