"""A stand-in for both vendors' usage APIs. It is no live account."""

from urllib.parse import parse_qs, urlsplit

from openai.types.admin.organization import UsageCompletionsResponse, UsageCostsResponse

from prefixwatch.core.clock import DAY, HOUR, SECOND, parse_time, to_datetime
from tests.support.loopback import Answer

KEY = "admin-zebracanary"
INPUT = 1_000_000
"""Tokens in each hour that is not idle."""

_PAGE = 30


class UsageApi:
    def __init__(self, clock):
        self.clock = clock
        self.hit_rate = lambda hour: 0.9
        self.troubles = []
        """Answers to give in place of the next pages. None lets one through."""

    def is_idle(self, hour):
        return hour % DAY == 3 * HOUR

    def busy_hours(self, since):
        return sum(not self.is_idle(hour) for hour in range(since, self.clock(), HOUR))

    def __call__(self, request):
        url = urlsplit(request.path)
        params = {name: values[0] for name, values in parse_qs(url.query).items()}
        if KEY not in request.headers.get("x-api-key", request.headers.get("authorization")):
            return Answer({"error": {"message": "invalid key"}}, 401)
        if self.troubles and (trouble := self.troubles.pop(0)):
            return trouble
        is_openai, is_cost = "start_time" in params, "cost" in url.path
        since = (
            int(params["start_time"]) * SECOND
            if is_openai
            else parse_time(params["starting_at"], 0)
        )
        width = DAY if is_cost else HOUR
        starts = range(int(params.get("page", since)), self.clock(), width)
        is_premium = "speeds[]" in params or "inference_geos[]" in params
        bucket = self._openai if is_openai else self._anthropic
        data = [bucket(start, start + width, is_cost) for start in starts[:_PAGE]]
        for start, each in zip(starts, data, strict=False):
            if is_premium or self.is_idle(start):
                each["results"] = []
        following = str(starts[_PAGE]) if len(starts) > _PAGE else None
        page = {"object": "page", "data": data, "has_more": bool(following), "next_page": following}
        if is_openai:
            (UsageCostsResponse if is_cost else UsageCompletionsResponse).model_validate(page)
        return Answer(page)

    def _anthropic(self, start, end, is_cost):
        read = round(INPUT * self.hit_rate(start))
        usage = {
            "uncached_input_tokens": INPUT - read - 1000,
            "cache_creation": {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 0},
            "cache_read_input_tokens": read,
            "output_tokens": 50,
            "model": "claude-sonnet-4-6",
            "api_key_id": "apikey_1",
            "workspace_id": None,
        }
        cost = {"amount": "1250.5", "currency": "USD", "cost_type": "tokens"}
        times = {
            "starting_at": to_datetime(start).isoformat(),
            "ending_at": to_datetime(end).isoformat(),
        }
        return times | {"results": [cost if is_cost else usage]}

    def _openai(self, start, end, is_cost):
        usage = {
            "object": "organization.usage.completions.result",
            "input_tokens": INPUT,
            "input_cached_tokens": round(INPUT * self.hit_rate(start)),
            "output_tokens": 50,
            "num_model_requests": 100,
            "model": "gpt-5",
            "api_key_id": "apikey_1",
        }
        cost = {
            "object": "organization.costs.result",
            "amount": {"value": 12.505, "currency": "usd"},
        }
        times = {"object": "bucket", "start_time": start // SECOND, "end_time": end // SECOND}
        return times | {"results": [cost if is_cost else usage]}
