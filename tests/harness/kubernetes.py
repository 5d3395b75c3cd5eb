"""A real kube-apiserver with no nodes, and its pods' templates run as processes. Use only_loopback()."""

import base64
import json
import re
import secrets
import ssl

from harness.http import Http
from harness.process import TWINLOG, Process, free_port, run

NAMESPACE = "replication"


class ApiServer(Http):
    """`.namespace` enforces the restricted Pod Security Standard."""

    def __init__(self, programs, folder, stack):
        super().__init__(
            f"127.0.0.1:{free_port()}", {"Authorization": "Bearer token"}, ssl._create_unverified_context()
        )
        self._helm, self._folder = programs / "helm", folder
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        urls = ["--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", peer]
        stack.enter_context(Process(["etcd", "--data-dir", folder / "etcd", *urls], folder / "etcd.log"))
        (folder / "tokens").write_text("token,admin,1,system:masters\n")
        run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
        options = {
            "etcd-servers": etcd,
            "cert-dir": folder,
            "bind-address": "127.0.0.1",
            "advertise-address": "10.0.0.254",
            "secure-port": self.address.split(":")[1],
            "token-auth-file": folder / "tokens",
            "service-account-issuer": "https://issuer.test",
            "service-account-key-file": folder / "accounts.key",
            "service-account-signing-key-file": folder / "accounts.key",
            "service-cluster-ip-range": "10.1.0.0/24",
        }
        command = [programs / "kube-apiserver", *(f"--{name}={value}" for name, value in options.items())]
        server = stack.enter_context(Process(command, folder / "apiserver.log"))
        server.wait_until(lambda: self.status("/readyz") == 200, "kube-apiserver", 240)
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})

    def create(self, path, body):
        response = self.send("POST", f"{path}?fieldValidation=Strict", json.dumps(body))
        assert response.status == 201, response.text
        return response.json

    def path(self, group, kind):
        return f"/{'api' if group == 'v1' else 'apis'}/{group}/namespaces/{NAMESPACE}/{kind}"

    def read(self, group, kind, name):
        return self.get(f"{self.path(group, kind)}/{name}").json

    def helm(self, *arguments, status=0):
        env = {
            "HELM_KUBEAPISERVER": f"https://{self.address}",
            "HELM_KUBETOKEN": "token",
            "HELM_NAMESPACE": NAMESPACE,
        }
        env |= {"HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "true", "HOME": str(self._folder), "KUBECONFIG": None}
        return run(self._helm, *arguments, env=env, status=status)


class Pod(Process):
    """A pod's container with its own network, host name, user and volumes, and a read-only root."""

    def __init__(self, api, template, name, address, hosts, folder, stack, index=0):
        template["metadata"]["labels"]["apps.kubernetes.io/pod-index"] = str(index)
        spec = template["spec"]
        if not any(volume["name"] == "twinlog-data" for volume in spec["volumes"]):  # A StatefulSet's claim.
            spec["volumes"].append({"name": "twinlog-data", "emptyDir": {}})
        pod = api.create(
            api.path("v1", "pods"), {"metadata": template["metadata"] | {"name": name}, "spec": spec}
        )
        [self.container], self.address = pod["spec"]["containers"], address
        fields = {"metadata.name": name}
        fields |= {f"metadata.labels['{key}']": value for key, value in pod["metadata"]["labels"].items()}
        env = {
            v["name"]: v.get("value") or fields[v["valueFrom"]["fieldRef"]["fieldPath"]]
            for v in self.container["env"]
        }

        sandbox = [
            "bwrap",
            "--unshare-uts",
            "--hostname",
            name,
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--clearenv",
        ]
        sandbox += [
            "--perms",
            "755",
            "--dir",
            "/etc",
            "--perms",
            "755",
            "--dir",
            "/var/lib",
            "--perms",
            "755",
            "--dir",
            "/etc/twinlog/secrets",
        ]
        for path in ("/usr", "/lib", "/lib64"):
            sandbox += ["--ro-bind-try", path, path]
        sandbox += ["--ro-bind", hosts, "/etc/hosts", "--ro-bind", TWINLOG, "/twinlog"]
        for mount in self.container["volumeMounts"]:
            [volume] = [volume for volume in pod["spec"]["volumes"] if volume["name"] == mount["name"]]
            (source := folder / name / mount["name"]).mkdir(parents=True, exist_ok=True)
            source.chmod(0o777)
            files = (
                api.read("v1", "secrets", volume["secret"]["secretName"])["data"]
                if "secret" in volume
                else {}
            )
            for file, text in files.items():
                (source / file).write_bytes(base64.b64decode(text))
            sandbox += ["--ro-bind" if mount.get("readOnly") else "--bind", source, mount["mountPath"]]
        for variable in (env | {"PATH": "/usr/bin"}).items():
            sandbox += ["--setenv", *variable]
        sandbox += [
            "--remount-ro",
            "/",
            "--chdir",
            self.container["workingDir"],
            "--unshare-pid",
            "--die-with-parent",
        ]
        user = pod["spec"]["securityContext"]
        sandbox += [
            "setpriv",
            f"--reuid={user['runAsUser']}",
            f"--regid={user['runAsGroup']}",
            "--clear-groups",
        ]
        arguments = [
            re.sub(r"\$\((\w+)\)", lambda word: env[word[1]], argument) for argument in self.container["args"]
        ]
        super().__init__(
            ["ip", "netns", "exec", self._join_network(stack), *sandbox, "/twinlog", *arguments],
            folder / f"{name}.log",
        )

    def _join_network(self, stack):
        network = f"pod{secrets.token_hex(4)}"
        run("ip", "netns", "add", network)
        stack.callback(run, "ip", "netns", "delete", network)
        run(
            "ip",
            "link",
            "add",
            network,
            "master",
            "pods",
            "up",
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            network,
        )
        run(
            "ip",
            "-netns",
            network,
            "-batch",
            "-",
            input=f"address add {self.address}/24 dev eth0\nlink set eth0 up\nlink set lo up\n",
        )
        return network

    def probe(self, kind):
        request = self.container[f"{kind}Probe"]["httpGet"]
        [port] = [
            port["containerPort"] for port in self.container["ports"] if port["name"] == request["port"]
        ]
        return Http(f"{self.address}:{port}").status(request["path"])


def add_pod_network():
    """Pods take addresses in 10.0.0.0/24, which leads nowhere else."""
    run("ip", "-batch", "-", input="link add pods up type bridge\naddress add 10.0.0.254/24 dev pods\n")
