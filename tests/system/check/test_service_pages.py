"""The files that docs/reference/hosted-services.md shows."""

import re

import pytest

from harness.process import ROOT, run, twinlog

INTRODUCTION, *SERVICES, _TRIED = (ROOT / "docs/reference/hosted-services.md").read_text().split("\n## ")


def keys_in(section):
    return re.search(r"```properties\n(.*?)```", section, re.DOTALL)[1]


@pytest.mark.parametrize("service", SERVICES, ids=lambda section: section.split("\n")[0])
def test_a_services_file_has_no_problem(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", "service.key"]
    run("openssl", "req", "-x509", "-subj", "/CN=service", *key, "-out", "ca.pem")
    (tmp_path / "service.pem").write_text(run("cat", "service.key", "ca.pem").stdout)
    (tmp_path / "file").write_text(keys_in(INTRODUCTION) + keys_in(service))
    secrets = dict.fromkeys(("API_KEY", "API_SECRET", "PASSWORD"), "secret")
    assert twinlog("check", "file", "--quiet", env=secrets).stderr == ""
