import json

from execution.notifications import push


def test_a_long_message_is_cut_to_what_its_service_takes_and_a_webhook_gets_all_of_it(web):
    place, body = web.url.removeprefix("http://"), "x" * 50_000
    push.send(f"ntfy://{place}/night?mode=private&image=no", "It failed", body)
    push.send(f"json://{place}/hook", "It failed", body)
    chat, hook = (json.loads(asked.body)["message"] for asked in web.requests)
    assert 1000 < len(chat) <= 7800
    assert hook == body
