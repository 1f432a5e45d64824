import http.client
import json
import urllib.parse


def ask(address, method, path="", body=None, **headers):
    """The status of a request to the app, and its answer."""
    url = urllib.parse.urlsplit(urllib.parse.urljoin(address, path))
    connection = http.client.HTTPConnection(url.hostname, url.port)
    connection.request(method, f"{url.path}?{url.query}", body, headers)
    with connection.getresponse() as answer:
        text = answer.read().decode()
    connection.close()
    return answer.status, json.loads(text) if text[:1] in "[{" else text
