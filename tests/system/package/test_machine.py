"""The package on a clean Debian 12 with a real systemd, following docs/reference/install.md."""

import re

from harness.process import ROOT, run
from harness.waiting import wait_for_value, wait_until

BROKER, MIRROR, DRILL = "twinlog-broker.service", "twinlog-mirror@main.service", "twinlog-drill@main.service"
TIMER = "twinlog-drill@main.timer"
LIVE, STANDBY = 9092, 9192  # The examples' ports, on the machine's own loopback.
EXAMPLES = "/usr/share/doc/twinlog/examples"
INSTALL = "reference/install.md"
FILE = "/etc/twinlog/main.properties"


def block(page, heading, language="sh"):
    section = (ROOT / "docs" / page).read_text().split(f"## {heading}\n")[1].split("\n##")[0]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def follow(machine, *headings):
    return machine.shell("".join(block(INSTALL, heading) for heading in headings))


def write(machine, record, topic="orders"):
    machine.kcat(LIVE, "-P", "-t", topic, input=record)


def wait_for_copies(machine, *records, topic="orders"):
    wait_for_value(lambda: machine.kcat(STANDBY, "-C", "-t", topic, "-e").split(), list(records))


def start_mirroring(machine):
    follow(machine, "A standalone site")
    write(machine, "one")
    follow(machine, "A mirror")
    wait_for_copies(machine, "one")


def units(machine):
    return machine.shell("systemctl list-units --plain --no-legend 'twinlog-*'")


def enabled(machine):
    return machine.shell("find /etc/systemd/system -name 'twinlog-*' -printf '%f\\n' | sort").split()


def test_installing_starts_nothing(machine):
    assert (units(machine), enabled(machine)) == ("", [])
    folders = machine.shell("stat -c '%U:%G %a' /etc/twinlog /var/lib/twinlog")
    assert folders.splitlines() == ["root:twinlog 750", "twinlog:twinlog 750"]
    assert machine.shell("dpkg --verify twinlog") == ""
    assert "--clusters" in machine.shell("connect-mirror-maker.sh --help")
    assert "--consumer.config" in machine.shell("kafka-mirror-maker --help")


def test_the_units_mirror_unprivileged_and_come_back_after_a_boot(machine):
    start_mirroring(machine)
    for unit, port in {BROKER: 8082, MIRROR: 8083}.items():
        wait_until(lambda unit=unit: machine.show(unit, "StatusText"), "a status line")
        request = r"GET /healthz HTTP/1.0\r\n\r\n"
        assert " 200 " in machine.shell(
            f"exec 3<>/dev/tcp/127.0.0.1/{port}; printf '{request}' >&3; head -1 <&3"
        )
        pid = machine.show(unit, "MainPID")
        assert machine.shell(f"ps -o user= {pid}") == "twinlog"
        status = machine.shell(f"cat /proc/{pid}/status")
        assert "CapBnd:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
        assert re.search(r" / ro,", machine.shell(f"cat /proc/{pid}/mountinfo"))
    machine.power_off()
    machine.boot()
    write(machine, "two")
    wait_for_copies(machine, "one", "two")


def test_a_reload_applies_the_file_in_the_same_process(machine):
    follow(machine, "A standalone site")
    write(machine, "one")
    write(machine, "two", topic="audit")
    machine.shell(f"cp {EXAMPLES}/standby.properties {FILE}")
    machine.append(FILE, "live->standby.topics = orders\n")
    machine.shell(f"systemctl start {MIRROR}")
    wait_for_copies(machine, "one")
    assert "audit" not in machine.kcat(STANDBY, "-L")
    before = [machine.show(unit, "MainPID") for unit in (BROKER, MIRROR)]
    machine.append(FILE, "live->standby.topics = orders, audit\n")
    machine.shell(f"systemctl reload {BROKER} {MIRROR}")
    wait_for_copies(machine, "two", topic="audit")
    wait_until(lambda: "reloaded" in machine.shell(f"journalctl --unit {BROKER}"), "the broker's reload")
    assert [machine.show(unit, "MainPID") for unit in (BROKER, MIRROR)] == before


def test_a_wrong_file_fails_the_start(machine):
    machine.append(FILE, "clusters = A, B\nA->B.enabled = perhaps\n")
    machine.shell(f"systemctl start {MIRROR}", status=1)
    wait_until(
        lambda: f"{FILE}:2" in machine.shell(f"journalctl --unit {MIRROR}"), "the reason in the journal"
    )


def test_the_watchdog_replaces_only_a_process_that_is_stuck(machine):
    machine.append(
        "/etc/systemd/system/twinlog-.service.d/quick.conf", "[Service]\nWatchdogSec=4s\nRestartSec=0\n"
    )
    machine.shell("systemctl daemon-reload")
    start_mirroring(machine)
    machine.shell(f"kill -STOP {machine.show(BROKER, 'MainPID')}")
    wait_for_value(
        lambda: (machine.show(BROKER, "NRestarts"), machine.show(BROKER, "SubState")), ("1", "running")
    )
    # Its source was silent for as long as the watchdog waits.
    assert machine.show(MIRROR, "NRestarts") == "0"
    machine.shell(f"kill -STOP {machine.show(MIRROR, 'MainPID')}")
    wait_for_value(
        lambda: (machine.show(MIRROR, "NRestarts"), machine.show(MIRROR, "SubState")), ("1", "running")
    )
    write(machine, "two")
    wait_for_copies(machine, "one", "two")


def test_the_environment_file_chooses_the_clusters(machine):
    machine.shell(f"""
        cp {EXAMPLES}/two-way-embedded.properties {FILE}
        sed 's/^TWINLOG_CLUSTERS=/&west/' {EXAMPLES}/mirror.env > /etc/twinlog/main.env
        systemctl start {MIRROR}""")
    assert machine.shell("ls /var/lib/twinlog/mirror-main/data") == "west"


def test_data_may_lie_on_another_disk_once_the_unit_is_told(machine):
    machine.shell("install -d -o twinlog /srv/twinlog")
    machine.append(
        "/etc/twinlog/broker.properties", "listeners=PLAINTEXT://127.0.0.1:9092\nlog.dirs=/srv/twinlog\n"
    )
    machine.shell(f"systemctl start {BROKER}", status=1)
    machine.append(f"/etc/systemd/system/{BROKER}.d/disk.conf", block(INSTALL, "The units", "ini"))
    machine.shell(f"systemctl daemon-reload && systemctl restart {BROKER}")
    assert "twinlog.identity" in machine.shell("ls /srv/twinlog")


def test_secrets_that_only_root_can_read_reach_units_and_commands(machine, tmp_path):
    key, certificate, store = (tmp_path / name for name in ("key.pem", "trust.pem", "client.p12"))
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"),
        *("-subj", "/CN=site", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    run(
        "openssl",
        "pkcs12",
        "-export",
        "-in",
        certificate,
        "-inkey",
        key,
        "-out",
        store,
        "-passout",
        "pass:hunter2",
    )
    for file in (key, certificate, store):
        machine.receive(file)
    module = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    machine.append("secrets", "keystore=hunter2\nlogin=hunter3\n")
    follow(machine, "Secrets")
    machine.shell(f"""
        cp trust.pem /etc/twinlog/main.credentials/
        cd /etc/twinlog
        install -d -m 700 broker.credentials
        cat /root/key.pem /root/trust.pem > broker.credentials/site.pem
        cp /root/trust.pem broker.credentials/
        echo 'KafkaServer {{ {module} user_mirror="hunter3"; }};' > broker.credentials/users.jaas
        echo KAFKA_OPTS=-Djava.security.auth.login.config=users.jaas > broker.env
        cp {EXAMPLES}/standby.properties {FILE}
        cp {EXAMPLES}/drill-live.yaml main.drill.yaml""")
    machine.append(
        "/etc/twinlog/broker.properties",
        """listeners = PLAINTEXT://127.0.0.1:9092, SASL_SSL://127.0.0.1:9093
        ssl.keystore.location = site.pem
        ssl.truststore.location = trust.pem
        listener.name.sasl_ssl.ssl.client.auth = required
        sasl.enabled.mechanisms = PLAIN
        """,
    )
    machine.append(
        FILE,
        block(INSTALL, "Secrets", "properties")
        + f"""live.bootstrap.servers = 127.0.0.1:9093
        live.security.protocol = SASL_SSL
        live.ssl.truststore.location = trust.pem
        live.sasl.mechanism = PLAIN
        live.sasl.jaas.config = {module} username="mirror" password="${{file:secrets:login}}";
        live->standby.lane = record
        """,
    )
    machine.shell(f"systemctl start {BROKER}")
    write(machine, "one")
    machine.shell(f"systemctl start {MIRROR}")
    wait_for_copies(machine, "one")
    machine.shell(f"systemctl start {DRILL}")

    machine.shell(f"cd / && twinlog verify {FILE}", status=2)
    preparation = block("guides/disaster-recovery.md", "Secrets").replace("mm2", "main")
    machine.shell(preparation + "twinlog verify main.properties")
    as_the_user = (
        "CREDENTIALS_DIRECTORY=/etc/twinlog/main.credentials setpriv --reuid twinlog --regid twinlog"
    )
    assert "Permission denied" in machine.shell(
        f"{as_the_user} --clear-groups twinlog check {FILE} 2>&1", status=1
    )
    assert "hunter" not in machine.shell(f"journalctl; systemctl show {BROKER} {MIRROR}")


def test_a_drill_leaves_a_report_and_fails_its_unit_when_the_mirror_is_down(machine):
    start_mirroring(machine)
    follow(machine, "A weekly drill")
    assert 'failures="0"' in machine.shell("cat /var/lib/twinlog/drill-main/report.xml")
    assert "Live readiness" in machine.shell("cat /var/lib/twinlog/drill-main/report.html")
    assert machine.show(TIMER, "NextElapseUSecRealtime").startswith("Tue ")

    follow(machine, "An embedded site without its mirror")
    wait_for_copies(machine, "one")
    machine.append("/etc/twinlog/main.drill.yaml", "timeout: 1s\n")
    machine.append(
        f"/etc/systemd/system/{TIMER}.d/now.conf",
        "[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms\nRandomizedDelaySec=0\n",
    )
    machine.shell(f"systemctl daemon-reload && systemctl restart {TIMER}")
    wait_for_value(lambda: machine.show(DRILL, "ActiveState"), "failed")
    assert machine.show(DRILL, "ExecMainStatus") == "1"


def test_a_sandbox_drill_runs_in_the_unit(machine):
    machine.shell(f"cp {EXAMPLES}/standby.properties {FILE}")
    machine.append("/etc/twinlog/main.drill.yaml", "mode: sandbox\nsteps:\n  - run: 1s\n")
    machine.shell(f"systemctl start {DRILL}")
    assert 'failures="0"' in machine.shell("cat /var/lib/twinlog/drill-main/report.xml")


def test_upgrade_and_removal_keep_the_data_and_restart_nothing(machine, make_package):
    start_mirroring(machine)
    machine.shell(f"systemctl enable --now {TIMER}; chmod 755 /etc/twinlog")
    before = [machine.show(unit, "InvocationID") for unit in (BROKER, MIRROR)]
    later = make_package("--revision", "2")
    assert f"systemctl restart {BROKER} {MIRROR}" in machine.install(later)
    assert machine.shell("dpkg-query --show twinlog").endswith("-2")
    assert machine.shell("stat -c %a /etc/twinlog") == "755"
    write(machine, "two")
    wait_for_copies(machine, "one", "two")
    assert [machine.show(unit, "InvocationID") for unit in (BROKER, MIRROR)] == before

    machine.shell("apt-get remove --yes twinlog")
    machine.shell("pgrep --uid twinlog", status=1)
    assert (units(machine), enabled(machine)) == ("", [BROKER, TIMER, MIRROR])
    checksums = "find /etc/twinlog /var/lib/twinlog -type f | sort | xargs sha256sum"
    kept = machine.shell(checksums)
    machine.shell("apt-get purge --yes twinlog")
    assert (machine.shell(checksums), enabled(machine)) == (kept, [])

    machine.install(later)
    assert units(machine) == ""
    machine.shell(f"systemctl start {MIRROR}")
    wait_for_copies(machine, "one", "two")
