import pytest
from helpers import TINY, staff

import kgpath
from kgpath.cli import main
from kgpath.support.arguments import argument, flag, with_flags


def test_a_message_names_the_argument_in_python_and_the_flag_on_the_command_line(tmp_path, capsys):
    (file := tmp_path / "graph.csv").write_text("head,relation,tail\na,r,b\nb,r,\n")
    with pytest.raises(kgpath.InputError, match="skip_bad_rows=True"):
        kgpath.load(file)
    with pytest.raises(SystemExit, match="2"):
        main(["stats", "--data", str(file)])
    assert "--skip-bad-rows reads" in capsys.readouterr().err


@pytest.mark.parametrize("value", [None, True, "none", "it's", "a \"b\" 'c'", "\t", "SELECT `x=` FROM data"])
def test_an_argument_is_printed_as_its_flag_whatever_its_value(value):
    assert with_flags(f"Give {argument('read_as', value)}.") == f"Give {flag('read_as', value)}."


def test_text_that_only_resembles_an_argument_is_printed_as_it_is():
    text = r"The `text` extra; WHERE agent='none'; `name='\N'`"
    assert with_flags(text) == text


def test_a_failed_write_is_an_os_error_too(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="Cannot write") as raised:
        kgpath.train(staff(), settings=TINY, out=tmp_path / "file" / "run")
    assert isinstance(raised.value, kgpath.InputError)
