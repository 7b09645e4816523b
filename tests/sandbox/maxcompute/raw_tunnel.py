"""Single requests, signed by PyODPS, with none of its retries."""

import requests
from odps.accounts import CloudAccount


class RawTunnel:
    def __init__(self, sandbox):
        login = sandbox.login()
        self._account = CloudAccount(login["access_id"], login["access_key"])
        self._endpoint = sandbox.tunnel_endpoint

    def __call__(self, method, table="t", *, body=None, headers=None, stream=False, **query):
        """`table` may go on, as in t/streams, or be a whole path."""
        path = table if table.startswith("/") else f"/projects/sandbox/tables/{table}"
        request = requests.Request(
            method, self._endpoint + path, params=query, data=body, headers=headers
        ).prepare()
        self._account.sign_request(request, self._endpoint)
        with requests.Session() as session:
            session.trust_env = False
            return session.send(request, stream=stream)

    def download(self, table="t", **query):
        """Opens a session, and returns a function that reads from it."""
        session = self("POST", table, downloads="", **query).json()
        query |= {"downloadid": session["DownloadID"], "data": ""}
        query["rowrange"] = f"(0,{session['RecordCount']})"
        return lambda **changes: self("GET", table, **query | changes)

    def upload(self, table="t", **query):
        """Opens a session, and returns a function that sends a request to it."""
        query["uploadid"] = self("POST", table, uploads="", **query).json()["UploadID"]
        return lambda method, **changes: self(method, table, **query | changes)


def code(response):
    return None if response.ok else response.json()["Code"]
