from prefixwatch.cli.context import AsJson, Since, Template, Until, connected
from prefixwatch.cli.finding_lines import print_findings
from prefixwatch.cli.terminal import print_json


def command(
    since: Since = None, until: Until = None, template: Template = None, as_json: AsJson = False
) -> None:
    """Say why each template misses, and how to fix it."""
    chosen = {"since": since, "until": until, "template": template}
    with connected() as api:
        answer = api.get("/v1/findings", **chosen)
        if as_json:
            print_json(answer)
        else:
            print_findings(answer, api.get("/v1/stats", **chosen))
