"""Whether an instance was really absent before its first reading, or only not scraped."""

from capacity.prometheus.listing import Instance
from capacity.prometheus.promql import one_of, selector
from capacity.prometheus.queries import Queries, Window
from capacity.prometheus.traces import STEP_SECONDS, Trace, combined

# cAdvisor stamps the readings of one scrape up to this far apart.
_SAME_SCRAPE_SECONDS = 30


class Witness:
    def __init__(self, queries: Queries, window: Window) -> None:
        self._queries, self._window = queries, window
        self._seen: dict[str, Trace] = {}

    def saw(self, metric: str, instance: Instance, after: float, before: float, interval_seconds: int) -> bool:
        """Whether the instance's own target gave that metric, for anything, in the last scrapes between those times."""
        series = selector(metric, [one_of("instance", instance.label_values["instance"])])
        if series not in self._seen:
            seen = combined([trace for _, trace in self._queries.stepped(series, self._window, by="instance")])
            self._seen[series] = seen.where(seen.value > 0) if metric == "up" else seen
        step_ends, latest = self._seen[series].time, before - _SAME_SCRAPE_SECONDS
        earliest = max(after + STEP_SECONDS, latest - max(STEP_SECONDS, interval_seconds))
        return bool(((earliest < step_ends) & (step_ends <= latest)).any())
