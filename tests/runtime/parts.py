"""Components that the runtime's tests build jobs from."""


def script(text, **settings):
    return {"type": "ExecuteScript", "script": text, **settings}


def note(name, then="true", **settings):
    """A script that adds its name to the file `trace`, and then runs `then`."""
    return script(f"echo {name} >> trace; {then}", **settings)


def numbered(name, then="true", **settings):
    """The same for a token's field `i`, which the script sees as $I."""
    return note(f"{name}$I", then, inputMapping="$out.environment.I = $in.0.i;", **settings)


def count(total):
    generate = "long n = 0; function integer generate() { $out.0.i = n++; return ALL; }"
    return {"type": "DataGenerator", "recordsNumber": total, "generate": generate}


def child(url, **settings):
    return {"type": "ExecuteJobflow", "jobURL": url, **settings}


def keep(expression):
    """Adds the expression to the output entry `seen`, declared by SEEN."""
    return {"type": "Success", "mapping": f'dictionary.seen += ["" + ({expression})];'}


SEEN = {"seen": {"type": "list[string]", "output": True}}
FAIL = {"type": "Fail"}
FIXED = "test -e fixed"
