"""The files that docs/services shows."""

import re

import pytest

from harness.process import ROOT, run, twinlog


@pytest.mark.parametrize("page", sorted((ROOT / "docs/services").glob("*.md")), ids=lambda page: page.stem)
def test_a_services_file_has_no_problem(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", "service.key"]
    run("openssl", "req", "-x509", "-subj", "/CN=service", *key, "-out", "ca.pem")
    (tmp_path / "service.pem").write_text(run("cat", "service.key", "ca.pem").stdout)
    (tmp_path / "file").write_text(re.search(r"```properties\n(.*?)```", page.read_text(), re.DOTALL)[1])
    secrets = dict.fromkeys(("API_KEY", "API_SECRET", "PASSWORD"), "secret")
    assert twinlog("check", "file", "--quiet", env=secrets).stderr == ""
