"""Where the hosts are: on loopback, or each in a network namespace that the run makes."""

import ctypes
import os
import secrets
import shutil
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext

HOSTS = ("postgres", "broker", "model", "clients", "daemon-1", "daemon-2", "worker-1", "worker-2")

_CLONE_NEWNET = 0x40000000
_NOBODY = "02:00:00:00:00:ff"


class UnavailableError(Exception):
    """This machine, or this user, cannot do what the run needs."""


class Loopback(nullcontext):
    """Each run has addresses of its own, so a port stays free while its server is down."""

    spread = False

    def __init__(self):
        super().__init__(self)
        self._subnet = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}"

    def address(self, host):
        return f"{self._subnet}.{HOSTS.index(host) + 1}"

    def namespace(self, host):
        return None

    def inside(self, host):
        return nullcontext()


class Namespaces:
    """The hosts share a bridge, in one more namespace. None has a route to anywhere else."""

    spread = True

    def __init__(self):
        self._name = f"minutebook-{secrets.token_hex(4)}"
        self._dropping, self._lock = Counter(), threading.Lock()

    def __enter__(self):
        if not shutil.which("ip"):
            raise UnavailableError("Network namespaces need iproute2.")
        switch = f"{self._name}-switch"
        with ExitStack() as stack:
            try:
                self._add(stack, switch)
                _ip(switch, "link add name bridge0 up type bridge")
                for host in HOSTS:
                    self._plug_in(stack, switch, host)
            except subprocess.CalledProcessError as error:
                raise UnavailableError(f"No network namespaces: {error.stderr.strip()}") from error
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def address(self, host):
        return f"10.77.0.{HOSTS.index(host) + 1}"

    def namespace(self, host):
        return f"/run/netns/{self._name}-{host}"

    @contextmanager
    def inside(self, host):
        """Sockets that this thread opens meanwhile are the host's, and stay so."""
        with open("/proc/thread-self/ns/net") as own:  # noqa: PTH123
            enter(self.namespace(host))
            try:
                yield
            finally:
                _set_namespace(own.fileno())

    @contextmanager
    def dropping(self, routes):
        """Lose each (sender, receiver) pair's packets, with no error and no reset."""
        self._change(routes, +1, f"neigh replace {{}} dev eth0 lladdr {_NOBODY} nud permanent")
        try:
            yield
        finally:
            self._change(routes, -1, "neigh del {} dev eth0")

    def partition(self, host, others):
        return self.dropping([pair for other in others for pair in [(host, other), (other, host)]])

    def _change(self, routes, step, command):
        with self._lock:
            for sender, receiver in routes:
                before = self._dropping[sender, receiver]
                self._dropping[sender, receiver] += step
                if 0 in (before, before + step):
                    _ip(f"{self._name}-{sender}", command.format(self.address(receiver)))

    def _add(self, stack, name):
        _ip(None, f"netns add {name}")
        stack.callback(_ip, None, f"netns del {name}")

    def _plug_in(self, stack, switch, host):
        name = f"{self._name}-{host}"
        self._add(stack, name)
        _ip(switch, f"link add name {host} up master bridge0 type veth peer name eth0 netns {name}")
        address = f"address add {self.address(host)}/24 dev eth0"
        _ip(name, address, "link set eth0 up", "link set lo up")


def enter(namespace):
    with open(namespace) as file:  # noqa: PTH123
        _set_namespace(file.fileno())


def _set_namespace(descriptor):
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _ip(namespace, *commands):
    where = ["-netns", namespace] if namespace else []
    script = "\n".join(commands) + "\n"
    subprocess.run(
        ["ip", *where, "-batch", "-"], input=script, text=True, check=True, capture_output=True
    )
