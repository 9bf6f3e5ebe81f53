"""Bad input, and what the check says. In each text, § marks every place that must be reported, and no other may be."""

import pytest

from jobflow.model.diagnostics import InvalidJob

SCRIPT = '"type": "ExecuteScript", "script": "true"'
CHILD = """{"kind": "graph", "parameters": {"DAY": "1"},
 "dictionary": {"name": {"input": true}, "count": {"type": "long", "output": true}}}"""
MAKE = '"make": {"type": "DataGenerator", "recordsNumber": 1, "generate": "$out.0.name = \\"a\\";"}'


def job(components="", edges="", rest=""):
    return f'{{"kind": "jobflow", {rest}\n "components": {{\n  {components}\n }},\n "edges": [{edges}]\n}}'


def one(settings, rest=""):
    return job(f'"a": {{{SCRIPT}, {settings}}}', rest=rest)


def edge(source, target, more=""):
    return f'{{"from": {source}, "to": {target}{more}}}'


def fed(component, more="", rest=""):
    return job(f'{MAKE},\n"b": {{{component}}}', edge('"make"', '"b"', more), rest)


TWO = f'"first": {{{SCRIPT}}},\n"second": {{{SCRIPT}}}'
CASES = {
    "empty": ("§", "The file is empty"),
    "not an object": ("§[1]", "A job is a JSON object"),
    "trailing comma": ('{"kind": "graph"§,\n}', "Remove the comma"),
    "comment": ('{\n  §// why\n  "kind": "graph"}', "JSON has no comments"),
    "single quotes": ("{§'kind': 'graph'}", "straight double quotes"),
    "missing comma": ('{"kind": "graph"\n §"version": 1}', "Is a comma"),
    "windows path": ('{"description": "C:§\\data"}', "backslash twice"),
    "duplicate key": (job(f'"a": {{{SCRIPT}}},\n§"a": {{{SCRIPT}}}'), "The first is on line 3"),
    "half a character": ('{"description": "\\ud83d\\ude00 \\\\ud83d §\\ud83d"}', "half of a character"),
    "no kind": ("§{}", '"kind" is required'),
    "misspelt kind": ('{"kind": §"jobflwo"}', 'Did you mean "jobflow"?'),
    "newer version": ('{"kind": "graph", "version": §2, "novelty": 1}', "Upgrade jobflow"),
    "unknown key": ('{"kind": "graph", §"component": {}}', 'Did you mean "components"?'),
    "misspelt section with edges": (
        '{"kind": "graph", §"component": {"a": {}}, "edges": [{"from": "a", "to": "b"}]}',
        'Did you mean "components"?',
    ),
    "misspelt parameters": (one('"stdIn": "${A}"', '§"paramters": {"A": "1"},'), '"parameters"?'),
    "components as a list": (
        '{"kind": "graph", "components": §[], "edges": [{"from": "a", "to": "b"}]}',
        "object",
    ),
    "component as text": (job(f'{TWO}, "c": §"Fail"', edge('"first"', '"c"')), "should be an object"),
    "unknown type": (fed('"type": §"Sucess", "mapping": "x"'), 'Did you mean "Success"?'),
    "a parameter in enabled": (
        one('"enabled": §"${ON}"', '"parameters": {"ON": "true"},'),
        "with a Condition",
    ),
    "no reference": (one('"stdIn": "$${a-b} §${env:HOME}"'), "${env:HOME} refers to nothing"),
    "another tool's setting": (one('§"retryCount": 3'), 'Did you mean "retry"?'),
    "another tool's type": (job(rest='"records": {"R": {"a": §"varchar(20)"}},'), 'Did you mean "string"?'),
    "no type": (job('§"a": {"script": "true"}'), '"type" is required'),
    "bad id": (job(f'§"a:b": {{{SCRIPT}}}'), "An id cannot"),
    "unknown setting": (one('§"timeOut": "1s"'), 'Did you mean "timeout"?'),
    "misspelt required setting": (job('"a": {"type": "ExecuteGraph", §"jobUrl": "child.json"}'), '"jobURL"?'),
    "misspelt script": (job('"a": {"type": "ExecuteScript", §"scrpit": "true"}'), '"script"?'),
    "misspelt code": (fed('"type": "Map", §"transfrom": "$out.0.a = 1;"'), '"transform"?'),
    "missing setting": (job('§"a": {"type": "ExecuteGraph"}'), 'The setting "jobURL" is required'),
    "inner setting": (one('"retry": {§"atempts": 2}'), 'Did you mean "attempts"?'),
    "setting's type": (one('"executorsNumber": §"many"'), "valid integer"),
    "setting's range": (one('"executorsNumber": §0'), "greater than or equal to 1"),
    "setting's choice": (one('"onError": §"Warn"'), 'Did you mean "warn"?'),
    "duration": (one('"timeout": §"5 mins"'), "is not a duration"),
    "code's form": (one('"inputMapping": §5'), "a list of lines"),
    "missing code file": (fed('"type": "Map", "transform": §{"file": "no.ctl"}'), 'Cannot read "no.ctl"'),
    "unknown parameter": (one('"stdIn": "\\t§${DYA}"', '"parameters": {"DAY": "1"},'), '"DAY"?'),
    "parameter in code": (one('"inputMapping": "$out.0.stdIn = \\"§${X}\\";"'), '"X"'),
    "parameter's value": (one('"append": §"${A}"', '"parameters": {"A": "perhaps"},'), "boolean"),
    "parameter's default": (
        job(rest='"parameters": {"N": {"type": "long", "default": §"x"}},'),
        "valid long",
    ),
    "parameter's type": (job(rest='"parameters": {"N": {"type": §"lng"}},'), '"long"?'),
    "parameter cycle": (job(rest='"parameters": {"A": §"${A}"},'), "A -> A"),
    "field's type": (job(rest='"records": {"R": {"a": §"strng"}},'), '"string"?'),
    "entry's type": (
        fed(
            '"type": "Success", "mapping": "dictionary.n += 1;"',
            rest='"dictionary": {"n": {"type": §"lng"}},',
        ),
        '"long"?',
    ),
    "entry's default": (job(rest='"dictionary": {"d": {"type": "date", "default": §"1.6.24"}},'), "ISO 8601"),
    "connection": (job(rest='"connections": {"db": §{"uri": "x"}},'), 'needs a "url"'),
    "unknown component": (job(TWO, edge('"first"', '§"secnod"')), 'Did you mean "second"?'),
    "unknown port": (job(TWO, edge('§"first:eror"', '"second"')), 'Did you mean "error"?'),
    "port number": (job(TWO, edge('§"first:2"', '"second"')), "out, error"),
    "unknown record": (
        fed('"type": "Success"', ', "record": §"Ordr"', '"records": {"Order": {}},'),
        '"Order"?',
    ),
    "duplicate edge": (
        job(TWO, edge('"first"', '"second"') + ", §" + edge('"first:0"', '"second"')),
        "twice",
    ),
    "edge's key": (
        fed('"type": "Filter", "filterExpression": "$in.0.name == \\"\\""', ', §"recrod": "R"'),
        '"record"?',
    ),
    "edge without an end": (
        job(
            f'{MAKE}, "b": {{"type": "Success", "mapping": "$out.0.message = $in.0.name;"}}',
            '{§"form": "make", "to": "b"}',
        ),
        '"from"?',
    ),
    "edge as text": (job(f'{MAKE}, "b": {{"type": "Success"}}', '§"make > b"'), "should be an object"),
    "misspelt edges": (
        fed('"type": "Success", "mapping": "printErr($in.0.name);"').replace('"edges"', '§"edge"'),
        '"edges"?',
    ),
    "missing code": (fed('"type": "Filter"').replace('"b": {', '§"b": {'), '"filterExpression" is required'),
    "short layout": (job(rest='"layout": {"a": §[1]},'), "too short"),
    "open port": (job('§"a": {"type": "GetJobInput"}'), "Nothing is connected"),
    "unknown field": (
        fed('"type": "Success", "mapping": "$out.0.message = \\"\\u00e9\\" + $in.0.§nmae;"'),
        '"name"?',
    ),
    "list of lines": (
        fed('"type": "Success", "mapping": [\n"string s = \\"\\";",\n"$out.0.§mesage = s;"]'),
        'Did you mean "message"?',
    ),
    "syntax": (fed('"type": "Success", "mapping": "$out.0.message = §;"'), "xpected"),
    "unknown function": (
        fed('"type": "Success", "mapping": "$out.0.message = §uperCase(\\"\\");"'),
        "upperCase",
    ),
    "mapping's type": (one('"inputMapping": "$out.0.append = §\\"yes\\";"'), "boolean"),
    "edge's type": (
        job(
            f'{MAKE}, "b": {{"type": "SimpleCopy"}}, "c": {{"type": "Success"}}',
            edge('"make"', '"b"', ', "record": "A"') + ", §" + edge('"b"', '"c"', ', "record": "B"'),
            '"records": {"A": {"name": "string"}, "B": {"name": "long"}},',
        ),
        "is string at the start of this edge, but long",
    ),
    "after a broken mapping": (
        job(
            f'"a": {{{SCRIPT}, "outputMapping": "$out.0.x = §;"}}, "b": {{"type": "Success", "mapping": "$out.0.message = $in.0.x;"}}',
            edge('"a"', '"b"'),
        ),
        "xpected",
    ),
    "after a misspelt mapping": (
        job(
            f'"a": {{{SCRIPT}, §"outMapping": "$out.0.x = 1;"}}, "b": {{"type": "Success", "mapping": "printErr($in.0.x);"}}',
            edge('"a"', '"b"'),
        ),
        '"outputMapping"?',
    ),
    "after an unknown type": (
        job(
            '"a": {"type": §"Nothing"}, "b": {"type": "Success", "mapping": "printErr($in.0.x);"}',
            edge('"a"', '"b"'),
        ),
        'no component type "Nothing"',
    ),
    "missing child": (
        job(
            '"a": {"type": "ExecuteGraph", "jobURL": §"chlid.json", "outputMapping": "$out.0.n = $in.dictionary.count;"}'
        ),
        'Did you mean "child.json"?',
    ),
    "child's entry": (
        job(
            '"a": {"type": "ExecuteGraph", "jobURL": "child.json", "inputMapping": "$out.dictionary.§nam = \\"\\";"}'
        ),
        'Did you mean "name"?',
    ),
    "child's parameter": (
        job('"a": {"type": "ExecuteGraph", "jobURL": "child.json", "jobParameters": §{"DAYS": 1}}'),
        'Did you mean "DAY"?',
    ),
    "missing next job": (job(rest='"next": [§"chlid.json"],'), '"child.json"?'),
    "cycle": (
        job(TWO, edge('"first"', '"second"') + ", §" + edge('"second"', '"first"')),
        "first -> second -> first",
    ),
    "earlier phase": (
        job(f'"a": {{{SCRIPT}, "phase": 1}}, "b": {{{SCRIPT}}}', "§" + edge('"a"', '"b"')),
        "in phase 1 cannot feed",
    ),
    "loop's body in another phase": (
        job(
            f'{MAKE}, "loop": {{"type": "Loop", "whileCondition": "false"}}, "b": {{{SCRIPT}, "phase": 1}}',
            ", ".join(
                [edge('"make"', '"loop"'), edge('"loop:body"', '"b"'), "§" + edge('"b"', '"loop:back"')]
            ),
        ),
        "must all be in one phase",
    ),
    "several at once": (
        job(
            f'"a": {{"type": §"Fial"}},\n"b": {{{SCRIPT}, §"retri": 1, "timeout": §"soon"}}',
            edge('"b"', '§"c"'),
        ),
        'Did you mean "Fail"?',
    ),
}


def unmarked(text):
    """The text without its marks, and their lines and columns."""
    places = []
    while "§" in text:
        before = text[: text.index("§")]
        places.append((before.count("\n") + 1, len(before) - before.rfind("\n")))
        text = text.replace("§", "", 1)
    return text, places


def assert_reported(problems, file, places, expected):
    report = "\n".join(map(str, problems))
    assert [each.place[:3] for each in problems] == [(file, *place) for place in places], report
    assert expected in f"{problems[0].message} {problems[0].hint}", report


@pytest.mark.parametrize("name", CASES)
def test_one_mistake_gives_one_message_in_its_place(project, name):
    text, places = unmarked(CASES[name][0])
    project.write("child.json", CHILD)
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        project.write("job.json", saved)
        assert_reported(project.check(), "job.json", places, CASES[name][1])


def test_a_problem_in_a_code_file_is_placed_there(project):
    text, places = unmarked("\ufeff// Note\r\nstring s;\r\n  $out.0.message = $in.0.§nmae;\r\n")
    project.write("lib/map.ctl", text)
    project.write("job.json", fed('"type": "Success", "mapping": {"file": "lib/map.ctl"}'))
    assert_reported(project.check(), "lib/map.ctl", places, 'Did you mean "name"?')


@pytest.mark.parametrize("name", ["trailing comma", "unknown setting", "not an object"])
def test_a_problem_in_a_child_is_reported_once_and_there(project, name):
    text, places = unmarked(CASES[name][0])
    project.write("sub/child.json", text)
    call = {"type": "ExecuteJobflow", "jobURL": "sub/child.json"}
    if name != "unknown setting":
        call["inputMapping"] = "$out.dictionary.day = 1;"
    project.job({"a": call, "b": call})
    assert_reported(project.check(), "sub/child.json", places, CASES[name][1])


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("timeZone = §Europe/Prague\n", "not valid TOML"),
        ('# The timezone\n§timezone = "UTC"\n', 'Did you mean "timeZone"?'),
        ('§timeZone = "Europe/Prag"\n', 'Did you mean "Europe/Prague"?'),
        ('timeZone =§\u00a0"UTC"\n', "invisible character U+00A0"),
        ('§retention = "3 months"\n', "is not a duration"),
        ('[§paramters]\nA = "1"\n', 'Did you mean "parameters"?'),
        ('[profiles.live]\n§A = "1"\n', "parameters, connections"),
        ('[parameters]\nN = {type = "long", §default = "x"}\n', "not a valid long"),
        ('[parameters]\n§A = "${B}"\n', 'no parameter "B"'),
        ('[parameters]\n§timeZone = "Europe/Prague"\n', "above the first"),
        ('[connections]\n§db = {uri = "x"}\n', 'needs a "url"'),
        ("[connections]\n§db = 5\n", "should be"),
    ],
)
def test_a_mistake_in_jobflow_toml(project, marked, expected):
    text, places = unmarked(marked)
    project.write("jobflow.toml", text)
    project.job({})
    try:
        problems = project.check()
    except InvalidJob as error:
        problems = error.diagnostics
    assert_reported(problems, "jobflow.toml", places, expected)
