from dataclasses import dataclass

import typer
from typer.testing import CliRunner

from kgpath.cli.groups import with_groups_spelled_out


@dataclass
class Size:
    width: int = 1
    unit: str = "m"


@dataclass
class Weight:
    mass: int = 2
    unit: str = "m"


def test_a_group_becomes_options_and_comes_back_as_one_argument():
    calls = []

    def command(name: str, *, size: Size, weight: Weight) -> None:
        calls.append((name, size, weight))

    app = typer.Typer()
    app.command()(with_groups_spelled_out(command))
    assert CliRunner().invoke(app, ["box", "--width=3", "--unit=ft"]).exit_code == 0
    assert calls == [("box", Size(3, "ft"), Weight(2, "ft"))]
