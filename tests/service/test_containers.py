"""No container is run here. The files are checked against each other and the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import yaml
from typer.main import get_command

from prefixwatch.cli import create_cli
from prefixwatch.service.settings import Section, Settings
from tests.support.asgi import client_of
from tests.support.loopback import loopback

ROOT = Path(__file__).parents[2]
DOCKERFILE, COMPOSE, MANIFEST = (
    (ROOT / name).read_text() for name in ("Dockerfile", "compose.yaml", "deploy/kubernetes.yaml")
)
POD = next(yaml.safe_load_all(MANIFEST))["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]


def instruction(name):
    return re.search(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[1]


def test_the_files_agree_with_the_command_on_port_volume_and_user():
    name, *arguments = json.loads(instruction("CMD"))
    options = get_command(create_cli()).commands[name].make_context(name, arguments).params
    compose = yaml.safe_load(COMPOSE)["services"]["prefixwatch"]
    assert options["port"] == int(instruction("EXPOSE")) == CONTAINER["ports"][0]["containerPort"]
    assert compose["ports"][0].endswith(f":{options['port']}")
    assert f"PREFIXWATCH_DATA={instruction('VOLUME')}/" in instruction("ENV")
    assert CONTAINER["volumeMounts"][0]["mountPath"] == instruction("VOLUME")
    assert compose["volumes"] == [f"data:{instruction('VOLUME')}"]
    assert POD["securityContext"]["runAsUser"] == int(instruction("USER"))


def test_the_probes_need_no_token(service):
    with client_of(service, "http://pod.example:8640", needs_tokens=True) as client:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert client.get(CONTAINER[probe]["httpGet"]["path"]).status_code == 200


def test_the_health_check_ignores_the_proxy_that_docker_may_set():
    _, *arguments = json.loads(instruction("    CMD").replace("http://127.0.0.1:8640", "{url}"))
    with loopback() as service, loopback() as proxy:
        command = [each.replace("{url}", service.url) for each in arguments]
        subprocess.run([sys.executable, *command], env={"http_proxy": proxy.url}, check=True)
    assert [request.path for request in service.received] == ["/healthz"]


def test_every_variable_that_they_name_is_a_setting():
    Settings({})
    known = {name.upper() for kind in Section.__subclasses__() for name in kind.model_fields}
    docs = (ROOT / "docs/deployment.md").read_text()
    assert set(re.findall(r"PREFIXWATCH_(\w+)", DOCKERFILE + COMPOSE + MANIFEST + docs)) <= known
