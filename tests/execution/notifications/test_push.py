import json

from execution.notifications import push


def test_a_long_message_is_cut_to_what_its_service_takes_and_a_webhook_gets_all_of_it(web):
    place, body = web.url.removeprefix("http://"), "x" * 50_000
    push.send(f"ntfy://{place}/night?mode=private&image=no", "It failed", body)
    push.send(f"json://{place}/hook", "It failed", body)
    chat, hook = (json.loads(asked.body)["message"] for asked in web.requests)
    assert 1000 < len(chat) <= 7800
    assert hook == body


def test_a_url_can_ask_for_a_long_message_in_parts(web):
    push.send(f"ntfy://{web.url.removeprefix('http://')}/night?mode=private&overflow=split", "It failed", "x" * 20_000)
    assert "".join(json.loads(asked.body)["message"] for asked in web.requests) == "x" * 20_000
