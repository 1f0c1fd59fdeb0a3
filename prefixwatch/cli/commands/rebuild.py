from prefixwatch.cli.context import connected
from prefixwatch.core.display import plural


def command() -> None:
    """Recompute all metrics from the stored records."""
    with connected() as api:
        api.post("/v1/rebuild")
        requests = api.get("/v1/stats")["total"]["requests"]
    print(f"Rebuilt {plural(requests, 'request')}.")
