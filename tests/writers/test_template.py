import pytest

from tests.writers.writing import mistake, writing_job, written

WRITER = "TemplateWriter"
PAIR = {"id": {"type": "integer", "format": "000"}, "text": "string"}


def test_header_lines_and_footer(project):
    project.write("jobflow.toml", '[parameters]\nSHOP = "$id $#"')
    texts = {"header": ["${SHOP}", "--"], "template": "$#. $(id)x $$$text ${SHOP} $5", "footer": "$# in all"}
    assert written(project, WRITER, PAIR, [(7, "$id"), (8, None)], recordDelimiter="\r\n", **texts) == (
        b"$id $#\r\n--\r\n1. 007x $$id $id $# $5\r\n2. 008x $ $id $# $5\r\n2 in all\r\n"
    )


def test_a_template_without_fields_and_one_without_records(project):
    assert written(project, WRITER, PAIR, [(1, "a")] * 150, template="x") == b"x\n" * 150
    assert written(project, WRITER, PAIR, [], template="$id", header="top", footer="$#") == b"top\n0\n"


@pytest.mark.parametrize("frames", [False, True])
@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.html", "&lt;&#39;&quot;&amp;"), ("a.sql", "<''\"&"), ("a.json", "<'\\\"&"), ("a.txt", "<'\"&")],
)
def test_values_are_escaped_for_the_kind_of_file(project, name, expected, frames):
    rows = [(1, "<'\"&")]
    project.succeed(writing_job(project, WRITER, PAIR, rows, frames=frames, fileURL=name, template="<$text>"))
    assert project.read(name) == f"<{expected}>\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"template": "$txt"}, 'Did you mean "text"?'),
        ({"template": "${NOPE}"}, "NOPE"),
        ({"template": "x", "header": "$id"}, 'cannot show "$id"'),
        ({"template": "x", "footer": "end", "append": True}, "ends with a footer"),
    ],
)
def test_the_check_finds_bad_settings(project, settings, message):
    assert message in mistake(project, WRITER, PAIR, **settings)
