import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.runtime.parts import SEEN, keep
from tests.servers.http import run_web_server

RETRY = {"attempts": 2, "delay": "1ms"}
CURSOR = {"by": "cursor", "records": "data", "next": "meta.next", "parameter": "after"}
PRICE = "12345678901234567.10"


def orders(request):
    """Five orders, two to a page, with every way to the next page at once."""
    query = dict(parse_qsl(urlsplit(request.path).query))
    assert (query["key"], request.headers["Authorization"]) == ("a b", "Bearer tok-12345")
    start = int(query.get("after", "+0").removeprefix("+")) + int(query.get("offset", 0))
    start += 2 * (int(query.get("page", 1)) - 1)
    after = f"+{start + 2}" if start < 3 else None
    link = after and f"?key=a%20b&x=;&after=%2B{start + 2}"
    data = [{"id": id, "price": "PRICE"} for id in range(5)[start : start + 2]]
    body = json.dumps({"data": data, "meta": {"next": after, "url": link, "more": bool(after)}}, indent=1)
    headers = {"Link": f'<?first>; rel="first", <{link}>; title="a=b"; rel="last next"'} if link else {}
    return 200, body.replace('"PRICE"', PRICE), headers


def fetch(url, paging, **settings):
    login = {"bearerToken": "tok-12345", "requestParameters": {"key": "a b"}}
    return {"type": "HTTPConnector", "url": url, "paging": paging, **login, **settings}


@pytest.mark.parametrize(
    ("paging", "requests"),
    [
        ({"by": "link"}, 3),
        ({"by": "url", "next": "meta.url"}, 3),
        (CURSOR, 3),
        ({"by": "page", "first": 1}, 4),
        ({"by": "page", "first": 1, "more": "meta.more"}, 3),
        ({"by": "offset"}, 4),
    ],
)
def test_every_page_reaches_a_reader_with_every_digit(project, web, paging, requests):
    get = fetch(web.on("/", orders), {"records": "data"} | paging, outFileUrl="orders.jsonl")
    read = {"type": "JSONReader", "fileURL": "orders.jsonl", "records": "data", "phase": 1}
    write = {"type": "FlatFileWriter", "fileURL": "orders.csv", "phase": 1}
    records = {"Order": {"id": "long", "price": "decimal(20,2)"}}
    project.graph({"get": get, "read": read, "write": write}, "read > write Order", records=records)
    project.succeed()
    assert project.lines("orders.csv")[1:] == [f"{id},{PRICE}" for id in range(5)]
    assert len(web.requests) == requests


def test_each_page_is_a_token_and_has_its_own_attempts(project, web):
    url = web.on("/", (429, ""), orders, (200, "<html>"), orders, (200, '{"error": "busy"}'), orders)
    components = {
        "get": fetch(url, CURSOR, retry=RETRY),
        "keep": keep('$in.0.recordCount + "/" + $in.0.pageCount'),
    }
    project.job(components, "get > keep", dictionary=SEEN)
    assert project.succeed()["seen"] == ["2/3", "2/3", "1/3"]


def test_a_failed_page_leaves_no_file_and_a_resume_fetches_all(project, web):
    url = web.on("/", orders, (503, ""), (200, '{"error": "busy"}'), orders)
    project.job({"get": fetch(url, CURSOR, retry=RETRY, outFileUrl="orders.jsonl")})
    assert 'Page 2: The response has no list at "data": {"error": "busy"}' in project.fail()
    assert len(web.requests) == 3 and not (project / "orders.jsonl").exists()
    assert project.resume().ok and len(project.lines("orders.jsonl")) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameter": "ignored"}, "Page 2: It is the same as page 1"),
        ({"next": "Next"}, 'Did you mean "meta.next"?'),
        ({"next": "meta.cursor", "more": "meta.more"}, "nothing leads to another page"),
        ({"next": "meta"}, "neither text nor a whole number"),
        ({"more": "more"}, "neither true nor false"),
        ({"maxPages": 2}, "more than 2 pages"),
    ],
)
def test_wrong_paging_does_not_pass_for_all_of_the_data(project, web, change, message):
    project.job({"get": fetch(web.on("/", orders), CURSOR | change)})
    assert message in project.fail()


def test_a_link_takes_no_credentials_to_another_server(project, web):
    with run_web_server() as other:
        url = web.on("/", (200, "[1]", {"Link": f"<{other.url()}>; rel=next"}))
        project.job({"get": fetch(url, {"by": "link"})})
        assert "The next page is on" in project.fail()
        assert other.requests == []


def test_a_timeout_ends_the_paging(project, web):
    url = web.on("/", lambda request: (200, json.dumps([request.path])))
    project.job({"get": fetch(url, {"by": "offset"}, timeout="200ms", outFileUrl="all.jsonl")})
    assert "timeout" in project.fail()
    assert sorted(path.name for path in project.root.iterdir()) == [".jobflow", "job.json"]


@pytest.mark.parametrize(
    "paging",
    [{"by": "page"}, {"by": "link", "next": "a"}, CURSOR | {"bodyField": "a"}, CURSOR | {"next": "a b"}],
)
def test_check_finds_unusable_paging(project, web, paging):
    project.job({"get": fetch(web.url(), paging)})
    assert len(project.check()) == 1


@pytest.mark.parametrize(
    ("paging", "sent"),
    [
        ({"by": "cursor", "next": "sort"}, [None, [1, "é"], [2, "é"]]),
        ({"by": "cursor", "nextHeader": "X-Next"}, [None, "1", "2"]),
        ({"by": "offset"}, [0, 1, 2]),
    ],
)
def test_a_cursor_goes_in_the_body(project, web, paging, sent):
    pages = [(200, json.dumps({"data": [n], "sort": [n, "é"]}), {"x-next": str(n)}) for n in (1, 2)]
    url = web.on("/", *pages, (200, '{"data": []}'))
    paging = paging | {"records": "data", "bodyField": "variables.after"}
    project.job({"get": fetch(url, paging, requestMethod="POST", requestContent=f'{{"above": {PRICE}}}')})
    project.succeed()
    bodies = [json.loads(each.body, parse_float=str) for each in web.requests]
    assert [each.get("variables", {}).get("after") for each in bodies] == sent
    assert {each["above"] for each in bodies} == {PRICE} and f": {PRICE}".encode() in web.requests[-1].body


def test_a_cursor_comes_from_a_header_whose_name_is_checked(project, web):
    url = web.on("/", (200, "[1]", {"Next-Page": "a b"}), (200, "[2]"), (200, "[1]", {"Next-Page": "a b"}))
    project.job({"get": fetch(url, {"by": "cursor", "nextHeader": "Next-Page", "parameter": "after"})})
    project.succeed()
    assert web.requests[1].path.endswith("&after=a%20b")
    project.job({"get": fetch(url, {"by": "cursor", "nextHeader": "NextPage", "parameter": "after"})})
    assert 'Did you mean "next-page"?' in project.fail()


@pytest.mark.parametrize("content", ["", "a=1", "[]", '{"a": 1}', '{"a": []}'])
def test_a_body_that_cannot_take_the_cursor_is_not_sent(project, web, content):
    project.job(
        {"get": fetch(web.url(), {"by": "cursor", "next": "n", "bodyField": "a.b"}, requestContent=content)}
    )
    assert 'not a JSON object in which "a.b" can be set' in project.fail() and not web.requests


FIRST = {"data": [1], "meta": {"next": "a"}, "links": {"next": {"href": "?b"}}}


def served(web, *pages):
    return web.on("/", *((200, json.dumps(page)) for page in pages))


@pytest.mark.parametrize(
    ("paging", "page", "message"),
    [
        (CURSOR, {"data": [2]}, 'has no "meta", which earlier pages had'),
        (CURSOR, {"data": [], "error": "quota"}, "quota"),
        (CURSOR, {"data": [], "meta": {"error": "quota"}}, 'first to have "meta.error"'),
        ({"by": "offset", "records": "data"}, {"data": [], "error": "quota"}, 'first to have "error"'),
    ],
)
def test_a_degraded_page_is_not_the_last_and_is_tried_again(project, web, paging, page, message):
    url = served(web, FIRST, page, FIRST, page, {"data": [], "meta": {}})
    project.job({"get": fetch(url, paging)})
    assert message in project.fail()
    components = {"get": fetch(url, paging, retry=RETRY), "keep": keep('"" + $in.0.pageCount')}
    project.job(components, "get > keep", dictionary=SEEN)
    assert project.succeed()["seen"] == ["2", "2"]
    assert web.requests[-1].path == web.requests[-2].path


@pytest.mark.parametrize(
    ("change", "page"),
    [
        ({}, {"data": [2], "meta": {}, "total": 2}),
        ({}, {"data": [], "meta": {"previous": "a"}, "error": None}),
        ({"next": "links.next.href"}, {"data": [2], "links": {}}),
        ({"more": "meta != `null`"}, {"data": [2]}),
    ],
)
def test_a_last_page_may_drop_the_cursor(project, web, change, page):
    project.job({"get": fetch(served(web, FIRST, page), CURSOR | change)})
    result = project.run()
    assert (result.ok, result.warnings, len(web.requests)) == (True, [], 2)


@pytest.mark.parametrize("name", ["meta.cursor", "pagination.next"])
def test_an_only_page_with_another_cursor_fails(project, web, name):
    url = served(web, {"data": [1], "meta": {"next_cursor": "a"}})
    project.job({"get": fetch(url, CURSOR | {"next": name})})
    assert '"meta.next_cursor" points to another page' in project.fail()


@pytest.mark.parametrize(("meta", "warnings"), [({"position": "a"}, 1), ({"next": None}, 0)])
def test_an_only_page_without_the_cursor_is_a_warning(project, web, meta, warnings):
    project.job({"get": fetch(served(web, {"data": [1], "meta": meta}), CURSOR)})
    result = project.run()
    assert result.ok and ['has no "meta.next"' in each for each in result.warnings] == [True] * warnings
