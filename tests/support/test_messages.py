import pytest
from helpers import TINY, staff

import kgpath
from kgpath.cli import main


def test_a_message_names_the_argument_in_python_and_the_flag_on_the_command_line(tmp_path, capsys):
    (file := tmp_path / "graph.csv").write_text("head,relation,tail\na,r,b\nb,r,\n")
    with pytest.raises(kgpath.InputError, match="skip_bad_rows=True"):
        kgpath.load(file)
    with pytest.raises(SystemExit, match="2"):
        main(["stats", "--data", str(file)])
    assert "--skip-bad-rows reads" in capsys.readouterr().err


def test_a_failed_write_is_an_os_error_too(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="Cannot write") as raised:
        kgpath.train(staff(), settings=TINY, out=tmp_path / "file" / "run")
    assert isinstance(raised.value, kgpath.InputError)
