"""Man pages and completion, through man, bash and zsh themselves."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness.process import run, twinlog
from harness.waiting import wait_until


def options_of(command):
    listing = twinlog(command, "--help").stdout.split("Options:")[1].split("Example:")[0]
    return set(",".join(re.findall(r"^  (-\S+)", listing, re.MULTILINE)).split(",")) - {"-h"}


def man(prefix, page):
    env = {"MANPATH": str(prefix / "share/man"), "MANWIDTH": "100", "LC_ALL": "C.UTF-8"}
    result = run("man", "--warnings=w", page, env=env)
    assert result.stderr == ""
    return " ".join(result.stdout.split())


def test_every_command_has_a_page_with_its_options_and_example(prefix, subcommands):
    overview = man(prefix, "twinlog")
    for command in subcommands:
        assert f"twinlog-{command}(1)" in overview
        page = man(prefix, f"twinlog-{command}")
        assert options_of(command) <= set(re.split(r"[ ,]", page))
        assert " ".join(twinlog(command, "--help").stdout.split("Example:")[1].split()) in page


def test_every_installed_name_has_a_page(prefix):
    assert man(prefix, "connect-mirror-maker") == man(prefix, "twinlog-mirror")
    assert man(prefix, "kafka-mirror-maker.sh") == man(prefix, "twinlog-mirror-maker")
    for name in os.listdir(prefix / "bin"):
        assert "SYNOPSIS" in man(prefix, name)


def test_bash_offers_every_command_and_option(prefix, subcommands):
    def offers(*words):
        script = """source "$0"; COMP_WORDS=(twinlog "$@"); COMP_CWORD=$#
                    _twinlog twinlog "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}" """
        file = prefix / "share/bash-completion/completions/twinlog"
        return set(run("bash", "-c", script, file, *words).stdout.split())

    assert offers("") == {*subcommands, "--help", "--version"}
    for command in subcommands:
        assert offers(command, "--") == options_of(command)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_tab_completes_a_command_a_file_and_an_option(prefix, shell, subcommands, tmp_path):
    command, loading = {
        "bash": (["bash", "--norc"], "source /usr/share/bash-completion/bash_completion"),
        "zsh": (["zsh", "-f"], f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD"),
    }[shell]
    # Each command's own part of the script is parsed only when it is used.
    keys = [loading, 'twinlog() { echo "$*" >> typed; }', "twinlog failo\tmm2.p\t--dry\t"]
    typed = {"import": "--help"}  # It also has --helm.
    keys += [f"twinlog {name} {typed.get(name, '--hel')}\t" for name in subcommands] + ["exit"]
    (tmp_path / "mm2.properties").touch()
    env = {"PATH": os.environ["PATH"], "HOME": tmp_path, "XDG_DATA_DIRS": prefix / "share", "TERM": "xterm"}
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    child = subprocess.Popen(["setsid", "--ctty", *command], cwd=tmp_path, env=env, **streams)

    def has_ended():
        while select.select([keyboard], [], [], 0)[0]:
            print(os.read(keyboard, 4096).decode(errors="replace"), end="")
        return child.poll() is not None

    try:
        os.write(keyboard, "".join(line + "\n" for line in keys).encode())
        wait_until(has_ended, "the shell to end")
    finally:
        child.kill()
        child.wait()
        os.close(keyboard)
        os.close(terminal)
    expected = ["failover mm2.properties --dry-run", *(f"{name} --help" for name in subcommands)]
    assert (tmp_path / "typed").read_text().splitlines() == expected


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert f"cannot write {tmp_path}/file/man" in twinlog("manuals", tmp_path / "file", status=1).stderr
