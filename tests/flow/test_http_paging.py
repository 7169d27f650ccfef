"""The four kinds of paging, and how each ends."""

import pytest

from flow.http_flows import numbered, stored_bytes, write_reader, written
from support.http_server import Reply


def pages_by(parameter, pages, otherwise):
    return lambda request: pages.get(request.query.get(parameter), otherwise)


def test_pages_are_read_until_the_total_that_only_the_first_gives(tenon, http_server):
    pages = {"0": {"total": 5, "rows": numbered(1, 2)}, "1": {"total": 0, "rows": numbered(3, 4)}}
    pages["2"] = {"rows": numbered(5)}
    url = http_server.route("/t", pages_by("p", pages, {"rows": numbered(99)}))
    paging = {"by": "page", "first": 0, "total": "total"}
    tenon.run(
        "run",
        write_reader(tenon, url=url, query={"p": "{{ page }}"}, records="rows", paging=paging),
    )
    assert written(tenon) == numbered(1, 2, 3, 4, 5)


def test_offsets_follow_what_the_server_really_gave(tenon, http_server):
    rows = numbered(*range(8))

    def page(request):
        offset = int(request.query["o"])
        return Reply(rows[offset : offset + (3 if offset else 2)], headers={"X-Total": "8"})

    paging = {"by": "offset", "total": 'http.headers["x-total"]'}
    url = http_server.route("/t", page)
    tenon.run(
        "run",
        write_reader(tenon, url=url, query={"o": "{{ offset }}", "limit": 100}, paging=paging),
    )
    assert written(tenon) == rows


def test_short_and_empty_pages_do_not_end_a_read_that_has_more(tenon, http_server):
    pages = {
        "1": {"more": True, "rows": numbered(1, 2)},
        "2": {"more": True, "rows": numbered(3)},
        "3": {"more": True, "rows": []},
        "4": {"more": "false", "rows": numbered(4)},
    }
    url = http_server.route("/t", pages_by("p", pages, {"more": False, "rows": numbered(99)}))
    paging = {"by": "page", "more": "more"}
    tenon.run(
        "run",
        write_reader(tenon, url=url, query={"p": "{{ page }}"}, records="rows", paging=paging),
    )
    assert written(tenon) == numbered(1, 2, 3, 4)


def test_a_shortfall_against_the_total_is_reported(tenon, http_server):
    pages = {"1": {"total": 30, "rows": numbered(1, 2)}}
    url = http_server.route("/t", pages_by("p", pages, {"total": 30, "rows": None}))
    paging = {"by": "page", "total": "total"}
    flow = write_reader(tenon, url=url, query={"p": "{{ page }}"}, records="rows", paging=paging)
    assert "counts 30 records, but its pages hold 2" in tenon.run("run", flow, expect=1).stderr
    assert written(tenon) == numbered(1, 2)


@pytest.mark.parametrize("last", [{"next": ""}, {"next": None}, {}])
def test_a_cursor_is_left_out_at_first_and_ends_when_blank(tenon, http_server, last):
    pages = [{"rows": numbered(1), "next": "a+b/="}, {"rows": [], "next": 1234567890123456789}]
    url = http_server.route("/t", *pages, {"rows": numbered(2), **last})
    request = {
        "query": {"c": "{{ cursor }}"},
        "body": {"page": {"after": "{{ cursor }}"}, "kept": None},
    }
    paging = {"by": "cursor", "next": "next"}
    tenon.run("run", write_reader(tenon, url=url, records="rows", paging=paging, **request))

    assert [r.query for r in http_server.requests] == [
        {},
        {"c": "a+b/="},
        {"c": "1234567890123456789"},
    ]
    assert http_server.requests[0].json == {"page": {}, "kept": None}
    assert http_server.requests[2].json["page"] == {"after": 1234567890123456789}
    assert written(tenon) == numbered(1, 2)


def test_a_cursor_may_come_from_the_last_record(tenon, http_server):
    url = http_server.route("/t", pages_by("after", {None: numbered(1, 2), "2": numbered(3)}, []))
    paging = {"by": "cursor", "next": "(records | last).id"}
    tenon.run("run", write_reader(tenon, url=url, query={"after": "{{ cursor }}"}, paging=paging))
    assert written(tenon) == numbered(1, 2, 3)


def test_a_cursor_that_is_not_found_never_passes_in_silence(tenon, http_server):
    url = http_server.route("/t", {"rows": numbered(1), "more": True, "next_token": "a"})
    request = {"url": url, "query": {"c": "{{ cursor }}"}, "records": "rows"}
    paging = {"by": "cursor", "next": "next"}
    flow = write_reader(tenon, paging=paging | {"more": "more"}, **request)
    assert "gives no cursor" in tenon.run("run", flow, expect=1).stderr
    flow = write_reader(tenon, paging=paging, **request)
    assert 'the reply has no "next"' in tenon.run("run", flow).stderr


@pytest.mark.parametrize("paging", [{"by": "page"}, {"by": "cursor", "next": "next"}])
def test_a_page_that_keeps_coming_stops_the_run(tenon, http_server, paging):
    url = http_server.route("/t", {"rows": numbered(1, 2), "next": "same"})
    query = {"at": "{{ " + paging["by"] + " }}"}
    flow = write_reader(tenon, url=url, query=query, records="rows", paging=paging)
    assert "keeps repeating a page" in tenon.run("run", flow, expect=1).stderr
    assert len(http_server.requests) < 20


def test_link_headers_are_followed_with_the_credentials_and_stored_without(tenon, http_server):
    def page(request):
        assert request.query["api_key"] == "key-in-query"
        assert request.query["token"] == "key-of-auth"
        number = int(request.query.get("p", 1))
        links = [f'<{http_server.url}/t?p=1>; rel="first"']
        if number < 3:
            links += [
                f'</t?ids=1,2&api_key=key-in-query&p={number + 1}&token=key-of-auth>; rel="next"'
            ]
        return Reply(numbered(number), headers={"Link": ", ".join(links)})

    auth = {"api_key": {"query": "token", "value": "key-of-auth"}}
    url = http_server.route("/t", page)
    tenon.run(
        "run",
        write_reader(tenon, url=url, query={"api_key": "key-in-query"}, auth=auth, paging="link"),
    )
    assert written(tenon) == numbered(1, 2, 3)
    assert http_server.requests[1].target.count("key-of-auth") == 1
    assert b"key-in-query" not in stored_bytes(tenon)
    assert b"key-of-auth" not in stored_bytes(tenon)


def test_a_link_to_another_origin_gets_no_credentials(tenon, http_server, new_http_server):
    other = new_http_server()
    second = other.route("/2", {"rows": numbered(2), "next": None})
    url = http_server.route("/1", {"rows": numbered(1), "next": second + "?p=2"})
    private = {
        "auth": {"bearer": "tok-1"},
        "headers": {"X-Shop": "7"},
        "query": {"api_key": "key-1"},
    }
    paging = {"by": "link", "next": "next"}
    tenon.run("run", write_reader(tenon, url=url, records="rows", paging=paging, **private))

    (request,) = other.requests
    assert request.target == "/2?p=2"
    assert {"Authorization", "X-Shop"}.isdisjoint(request.headers)
    assert written(tenon) == numbered(1, 2)
