"""Any name is a plain name, in every file component and on every back end."""

import pytest

from tests.servers.places import SERVERS

NAME = "-ž 漢'\"[1]*?$(touch x)%41#;&a=b"
# What the name would match, or become, if it were read as a pattern or decoded.
DECOYS = [NAME.replace("*?", "xy"), NAME.replace("%41", "A"), NAME.replace("[1]", "1")]


@pytest.mark.parametrize("kind", ["local", *SERVERS, "s3"])
def test_a_name_passes_through_every_component(project, new_place, kind):
    place = new_place(kind)
    bystanders = {f"{folder}/{name}": "decoy" for folder in "ab" for name in DECOYS}
    place.fill({f"in/{NAME}": "content", "out/": "", **bystanders})
    key = {"passphrase": "shared"} if kind == "local" else {"key": "ab" * 16}
    chain = [
        ("WatchFiles", None, {"fileURL": place.url("in/*"), "mode": "first", "settle": 0}),
        ("MoveFiles", "sourceURL = $in.0.URL", {"targetURL": place.url("a")}),
        ("CompressFiles", "sourceURL = $in.0.resultURL", {"format": "zip", "replace": True}),
        ("ExtractFiles", "sourceURL = $in.0.resultURL", {"replace": True}),
        ("EncryptFiles", "sourceURL = $in.0.resultURL", {"targetURL": place.url("out"), **key}),
        ("DecryptFiles", "sourceURL = $in.0.resultURL", {"targetURL": place.url("b"), **key}),
        ("DeleteFiles", "fileURL = $in.0.sourceURL", {}),
        ("CopyFiles", "sourceURL = $in.0.resultURL", {"targetURL": place.url("out")}),
        ("DeleteFiles", "fileURL = $in.0.sourceURL", {}),
        ("CreateFiles", "fileURL = $in.0.resultURL", {}),
        ("ListFiles", "fileURL = $in.0.fileURL", {}),
        ("HashFiles", "fileURL = $in.0.URL", {}),
    ]
    components = {
        f"s{number}": {
            "type": kind,
            **settings,
            **({"inputMapping": f"$out.0.{mapping};"} if mapping else {}),
        }
        for number, (kind, mapping, settings) in enumerate(chain)
    }
    components["end"] = {"type": "Success", "mapping": "dictionary.name = $in.0.name;"}
    project.job(components, " > ".join(components), dictionary={"name": {"type": "string", "output": True}})
    assert project.succeed() == {"name": NAME}
    files = {name: text for name, text in place.tree().items() if not name.endswith("/")}
    assert files == {f"a/{NAME}": "content", f"out/{NAME}": "content", **bystanders}
