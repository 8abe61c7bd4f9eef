"""The command line that isolates a program in a sandbox."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from issuelens.domain.sandbox.operator import SandboxSettings, Service

NOBODY = 65534
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
ETC = {
    "hosts": "127.0.0.1 localhost sandbox\n",
    "passwd": "sandbox:x:1000:1000::/home:/bin/sh\n",
    "group": "sandbox:x:1000:\n",
}
# Not the whole of /usr: images often keep an application and its .env in /usr/src.
_TOOLCHAIN = (
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")),
    *(f"/usr/local/{name}" for name in ("bin", "lib", "include")),
    *("/bin", "/lib", "/lib64"),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "os-release", "protocols", "services", "ssl/certs")),
    # Debian keeps parts of the JDK and of Maven in /etc. Maven's settings.xml may hold passwords.
    *map(str, Path("/etc").glob("java-*")),
    *("/etc/maven/m2.conf", "/etc/maven/logging"),
    "/opt/az",  # where Microsoft's own package puts the Azure CLI
)
WRAPPERS = "/etc/issuelens"
GATEWAY = "/gateway"
RELAY = Service(("socat", "TCP-LISTEN:3128,bind=127.0.0.1,fork", f"UNIX-CONNECT:{GATEWAY}"), 3128)
THROUGH_RELAY = (
    "env",
    *(f"{name}=http://127.0.0.1:{RELAY.port}" for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")),
    "JAVA_TOOL_OPTIONS=-Daether.connector.http.useSystemProperties=true"
    + "".join(f" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={RELAY.port}" for scheme in ("http", "https")),
)
TEMPORARY = ("/tmp", "/dev/shm")
MB = 1024 * 1024
_SERVICE_TENTHS = 600


def is_root() -> bool:
    return os.geteuid() == 0


def walls(settings: SandboxSettings, mounts: Sequence[str], etc: Path, call_filter: int) -> list[str]:
    """Everything that comes before the program. `mounts` are bubblewrap's arguments for the job's own folders."""
    # If the machine runs short of memory, the kernel then ends the sandbox rather than IssueLens.
    command = ["choom", "-n", "1000", "--"]
    command += ["bwrap", "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    command += ["--seccomp", str(call_filter)]
    command += ["--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--die-with-parent", "--new-session"]
    for path in _TOOLCHAIN:
        command += ["--ro-bind-try", path, path]
    for name in ETC:
        command += ["--ro-bind", str(etc / name), f"/etc/{name}"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    for path in TEMPORARY:
        command += ["--size", str(settings.file_mb * MB), "--tmpfs", path]
    for path in settings.mounts:
        command += ["--ro-bind", path, path]
    command += [*mounts, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/workspace", "--clearenv"]
    environment = {
        "PATH": ":".join([WRAPPERS, "/deps/bin", *(f"{path}/bin" for path in settings.mounts), SYSTEM_PATH]),
        "HOME": "/home",
        "LANG": "C.UTF-8",
        "CI": "true",
        "PYTHONDONTWRITEBYTECODE": "1",  # stale bytecode could hide an edit made within the same second
    }
    for name, value in environment.items():
        command += ["--setenv", name, value]
    # Not --as: the JVM, .NET and WebAssembly reserve far more address space than they ever use.
    limits = [f"--data={settings.memory_mb * MB}", f"--nproc={settings.processes}", f"--fsize={settings.file_mb * MB}"]
    return [*command, "--", "/usr/bin/prlimit", *limits, "--core=0", "--"]


def with_services(argv: Sequence[str], services: Sequence[Service]) -> list[str]:
    """Starts each service beside `argv` and waits for its port. They end with the sandbox."""
    starts = [
        f"""{shlex.join(service.command)} >/tmp/service.{service.port} 2>&1 &
        tries=0
        until (: </dev/tcp/127.0.0.1/{service.port}) 2>/dev/null; do
            if ! kill -0 $! 2>/dev/null || ((++tries > {_SERVICE_TENTHS})); then
                echo "The service on port {service.port} did not start:"; tail /tmp/service.{service.port}; exit 125
            fi
            sleep 0.1
        done"""
        for service in services
    ]
    return ["/bin/bash", "-c", "\n".join([*starts, 'exec "$@"']), "bash", *argv] if services else list(argv)
