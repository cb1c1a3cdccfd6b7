"""The base of the HTTP servers that tests set up."""

import threading
from http.server import ThreadingHTTPServer


class MockServer(ThreadingHTTPServer):
    """It serves, on a thread of its own, for the length of a `with`."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
