from __future__ import annotations

import time

from .api import Api, HeadgateError, Json
from .reporter import log

# Spark's listeners share a thread, which a service that hangs must not keep busy.
REST_AFTER_OUTAGE_S = 15


class Poster:
    """Posts for a Spark listener. A failure is logged, and never stops the job."""

    def __init__(self, api: Api, route: str, query: Json | None = None) -> None:
        self._api, self._route, self._query = api, route, query
        self._rests_until = 0.0

    def post(self, body: Json) -> None:
        if time.monotonic() < self._rests_until:
            return
        try:
            self._api.call("POST", self._route, body, self._query)
        except HeadgateError as error:
            log.warning("%s", error)
            if error.is_outage:
                self._rests_until = time.monotonic() + REST_AFTER_OUTAGE_S
