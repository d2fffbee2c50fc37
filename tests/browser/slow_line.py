"""Hold back Streamlit's answers, so that the next action comes from an outdated page."""

from contextlib import contextmanager

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class SlowLine:
    """Make it before the page is loaded."""

    def __init__(self, page):
        self.page, self._held = page, None
        page.route_web_socket("**/_stcore/stream", self._connect)

    def _connect(self, browser):
        def receive(message):
            if self._held is None:
                browser.send(message)
            else:
                self._held.append((browser, message))

        browser.connect_to_server().on_message(receive)

    @contextmanager
    def holding(self):
        self._held = []
        yield
        held, self._held = self._held, None
        for browser, message in held:
            browser.send(message)

    def wait_for_runs(self, count):
        """Until the server has ended that many runs which the page knows nothing of."""
        for _ in range(600):
            messages = (ForwardMsg.FromString(message) for _, message in self._held)
            if sum(each.HasField("script_finished") for each in messages) >= count:
                return
            self.page.wait_for_timeout(50)
        raise AssertionError("The server did not answer.")
