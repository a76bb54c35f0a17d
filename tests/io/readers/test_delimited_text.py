import bz2
import gzip
import lzma

import pytest
from sources import read_graph

from kgpath.support.errors import InputError

ROWS = "Zoë,knows,Ben\nBen,knows,Cy\n"
FACTS = {("Zoë", "knows", "Ben"), ("Ben", "knows", "Cy")}
HEADER = "head,relation,tail\n"


@pytest.mark.parametrize(
    "content",
    [
        *(ROWS.replace(",", separator) for separator in ("\t", ";", "|", " ", ", ", "   ")),
        *(ROWS.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n,,\n \n")),
        *(ROWS.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        gzip.compress(ROWS.encode(), mtime=0),
        *(module.compress(ROWS.encode()) for module in (bz2, lzma)),
        "sep=:\n" + ROWS.replace(",", ":"),
        "My graph\n" + ROWS,
        "Exported,2024\n\n" + ROWS,
        "# made by a, b, c\n" + ROWS,
        "Exported by,Ana,2024\n\n" + HEADER + ROWS,
        "Who,,Whom\n" + HEADER + ROWS,
        HEADER + ROWS + HEADER,
        "```csv\n" + ROWS + "```\n",
        "0,Zoë,knows,Ben\n1,Ben,knows,Cy\n",
        ",Zoë,knows,Ben\n,Ben,knows,Cy\n",
        '"Zoë" , "knows" , "Ben"\n"Ben","knows","Cy"',
        "Zoe\u0308,knows,Ben\u00a0\n\ufeffBen\0,knows,Cy\u200b\n",
    ],
    ids=repr,
)
def test_dialects(read, content):
    assert read(content) == FACTS


@pytest.mark.parametrize(
    "header",
    [
        "Subject,PREDICATE,object",
        "from,verb,to",
        "Source ID,Edge Type,Target ID",
        "src,rel,dst",
        "node1,label,node2",
        "_start,_type,_end",
        "h,r,t",
        "# head,relation,tail",
        "drug,relation,disease",
        "source,how,target",
    ],
)
def test_usual_headers(read, header):
    assert read(f"{header}\n{ROWS}") == FACTS


def test_numbered_entities_are_not_a_header(read):
    assert len(read("node_1,r,node_2\ne1,s,e2\n")) == 2
    assert read("e1,e2,relation\na,b,r\n") == {("a", "r", "b")}


def test_a_complete_set_wins(read):
    assert read("source,object,type,predicate,target,subject\n1,b,2,r,3,a\n") == {("a", "r", "b")}


@pytest.mark.parametrize("first", ["start,next,end", "source,type,target", "x,type,y", "a,relation,b"])
def test_a_fact_that_looks_like_a_header_stays(read, first):
    assert len(read(f"{first}\nc,{first.split(',')[1]},d\n")) == 2


@pytest.mark.parametrize(
    ("content", "facts"),
    [
        ('a,r,"b, ""c"""\n', {("a", "r", 'b, "c"')}),
        ('a, r, "b, c" \n', {("a", "r", "b, c")}),
        ('a,r,"b\nc"\nd,r,e\n', {("a", "r", "b\nc"), ("d", "r", "e")}),
        ('"Al" Y,r,"b, c"\n', {('"Al" Y', "r", "b, c")}),
        ('a\tr\t"b\tc"\nd\tr\te\n', {("a", "r", "b\tc"), ("d", "r", "e")}),
        ('a\tr\t"b\nc\tr\td"\n', {("a", "r", '"b'), ("c", "r", 'd"')}),
        ('"a b" r "c  d"\ne  r f\ng r h\n', {("a b", "r", "c  d"), ("e", "r", "f"), ("g", "r", "h")}),
        ('r\th\tt\tx\nr\t"a\nb"\t"c\nd"\t1\n', {("a\nb", "r", "c\nd")}),
        ("a,b,c\tr\td,e\n", {("a,b,c", "r", "d,e")}),
    ],
)
def test_quotes(read, content, facts):
    assert read(content) == facts


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (ROWS + "a,r\n", "line 3 has no tail"),
        ("a,r,\n" + ROWS, "line 1 has no tail"),
        (HEADER + "\n\n ,r,b\n" + ROWS, "line 4 has no head"),
        (ROWS + "Kite, Inc.,basedIn,Lyon\n", "line 3 has more than 3 fields"),
        ("head,relation,tail,\n" + ROWS + "Kite, Inc.,basedIn,Lyon\n", "line 4 has more than 3 fields"),
        (ROWS + 'a,r,"Kite', "line 3 opens a quote"),
        ('"a\nb",r,\n' + ROWS + "a,,b\n", r"line 1 has no tail.*2 bad rows"),
    ],
)
def test_bad_rows_are_refused_or_skipped(read, caplog, content, fault):
    with pytest.raises(InputError, match=f"{fault}.*--skip-bad-rows"):
        read(content)
    assert read(content, skip_bad_rows=True) == FACTS
    assert "bad row" in caplog.text


def test_line_numbers_count_the_lines_inside_quotes(read):
    with pytest.raises(InputError, match="line 4 has no tail"):
        read('a,r,"b\n\nc"\nd,r,\n')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER, "holds no facts"),
        ("Ana Ruiz,Norte Labs\n", "If all rows have one relation, --columns 1,2 "),
        ("source,target,remark\na,b,c\n", "--columns"),
        ("weight,relation,tail\n1,r,b\n", "--columns"),
        ("relation,tail,since\nr,b,1\n", "--columns"),
        ("Source,Target,Type,Label\na,b,strong,r\n", "--columns"),
        ("head,relation,tail,head\na,r,b,c\n", "--columns"),
        ("head,relation,tail,subject,predicate,object\na,r,b,c,s,d\n", "--columns"),
        ("a,r,b,x\nc,r,d,y\n", "--columns"),
        ("0,5,7,0.5\n1,5,8,0.2\n", "--columns"),
        ("a;b;c,d,e\n", "--separator"),
        (ROWS + HEADER + ROWS, "Line 3 .* looks like a header"),
        ("".join(f"e{i},e{i + 1},r\n" for i in range(12)), "--columns 1,3,2"),
        ("".join(f"r,e{i},e{i + 1}\n" for i in range(12)), "--columns 2,1,3"),
        ("Анна,знает,Борис\n".encode("cp1251"), "--encoding"),
        ("東京,首都,日本\n".encode("shift-jis"), "--encoding"),
        (ROWS.encode("utf-16")[:-1], "damaged"),
        (gzip.compress(ROWS.encode(), mtime=0)[:-9], "cut short"),
        (bytes(range(256)), "not text"),
        ("<!DOCTYPE html>\n<p>Not found here</p>", "web page"),
        (b"\xd0\xcf\x11\xe0", "xlsx or CSV"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_ambiguous_or_damaged_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("content", ["Müller,r,b\n".encode("mac-roman"), ROWS.encode() + b"Zo\xeb,r,b\n"])
def test_text_in_a_doubtful_code_page_is_refused_with_a_line_in_each(read, content):
    with pytest.raises(InputError, match="should read '(MŸller|ZoÃ«),[^']*', --encoding cp1252 reads"):
        read(content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_graph(tmp_path / "edges.csv")


@pytest.mark.parametrize("columns", ["who,How,whom", ["who", "how", "whom"], "who, 3, 1", ["4", "how", 1]])
def test_columns_by_name_and_position(read, columns):
    assert read("Title\nwhom,x,how,who\nb,1,r,a\n", columns=columns) == {("a", "r", "b")}


def test_columns_by_position_keep_a_first_fact_but_not_a_header(read):
    assert read("a,b,r\n", columns="1,3,2") == {("a", "r", "b")}
    assert read("head,relation,tail\na,r,b\n", columns="3,2,1") == {("b", "r", "a")}


@pytest.mark.parametrize(
    ("columns", "message"),
    [("1", "HEAD,RELATION,TAIL"), ("1,2,4", "no column '4'"), ("1,2,1", "twice"), ("a,2,3", "'head'")],
)
def test_wrong_columns(read, columns, message):
    with pytest.raises(InputError, match=message):
        read(HEADER + ROWS, columns=columns)


def test_a_header_in_unknown_words_is_never_a_fact(read):
    content = "Kopf,Beziehung,Ende\n" + ROWS * 2
    with pytest.raises(InputError, match="--columns Kopf,Beziehung,Ende reads 2 facts"):
        read(content)
    assert read(content, columns="Kopf,Beziehung,Ende") == FACTS
    assert len(read(content, columns="1,2,3")) == 3


def test_rows_marked_false_are_not_facts(read, caplog):
    assert read("head,relation,tail,label\na,r,b,1\na,r,c,0\n") == {("a", "r", "b")}
    assert "marks false" in caplog.text
    assert len(read("head,relation,tail,label\na,r,b,note\na,r,c,0\n")) == 2


def test_relations_that_look_alike_are_pointed_out(read, caplog):
    assert len(read("a,worksFor,b\nb,Works for.,c\n")) == 2
    assert "kept apart" in caplog.text


def test_a_name_with_two_types_is_one_entity_or_two_as_the_user_says(read):
    content = "head,head_type,relation,tail\nAna,author,r,b\nAna,person,r,c\n"
    with pytest.raises(InputError, match="'Ana' has the types 'author', 'person'"):
        read(content)
    assert read(content, columns="1,3,4") == {("Ana", "r", "b"), ("Ana", "r", "c")}
    assert read(content, columns="head_type=2") == {("author:Ana", "r", "b"), ("person:Ana", "r", "c")}


def test_choosing_columns_never_joins_typed_ids_without_a_word(inputs):
    path = inputs / "typed-ids.csv"
    columns = "x_id,display_relation,y_id"
    with pytest.raises(InputError, match="different types have the same number"):
        read_graph(path, columns=columns)
    assert len(read_graph(path, columns=f"{columns},head_type=x_type,tail_type=y_type").entities) == 3
    assert len(read_graph(path, columns=f"{columns},head_type=none,tail_type=none").entities) == 2
