"""A MaxCompute sandbox that, once it has seen a transfer, costs little more than the socket."""

from collections.abc import Iterator
from contextlib import contextmanager

from tailrace.sandbox.maxcompute import MaxComputeSandbox, Request
from tailrace.sandbox.maxcompute.faults import Effect
from tailrace.sandbox.maxcompute.messages import Response

_NO_RECORDS = bytes.fromhex("f0ffff7f00f8ffff7f00")


class ReplaySandbox(MaxComputeSandbox):
    """Encodes each range of rows once and then replays its bytes. It can discard uploads."""

    def __init__(self) -> None:
        super().__init__()
        self.discards_uploads = False
        self.downloads: list[int] = []
        """The size of each answer with rows, and below of each upload."""
        self.uploads: list[int] = []
        self._answers: dict[tuple[str | None, ...], tuple[bytes, dict[str, str]]] = {}
        for limit in ("download_sessions", "upload_sessions", "blocks", "commits"):
            setattr(self.switches, limit, None)

    @contextmanager
    def _serve(self, request: Request) -> Iterator[tuple[Response, Effect]]:
        if "rowrange" in request.query:
            yield self._replay(request), Effect()
            return
        if request.method == "PUT":
            self.uploads.append(request.body_size)
            if self.discards_uploads:  # The block is still listed, as the SDKs check that.
                request.body = _NO_RECORDS
                request.headers.pop("content-encoding", None)
        with super()._serve(request) as served:
            yield served

    def _replay(self, request: Request) -> Response:
        selection = map(request.query.get, ("rowrange", "columns"))
        key = (request.path, request.headers.get("accept-encoding"), *selection)
        if key not in self._answers:
            with super()._serve(request) as (response, _):
                if isinstance(response.body, bytes):  # An error.
                    return response
                self._answers[key] = b"".join(response.body), response.headers
        body, headers = self._answers[key]
        self.downloads.append(len(body))
        return Response([body], headers)
