import asyncio
import shutil
import socket
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from issuelens.adapters.in_memory.sandbox import InMemorySandbox
from issuelens.adapters.sandbox.gateway import Gateway
from issuelens.adapters.sandbox.workspace import Bubblewrap
from issuelens.domain.errors import InvalidInput, LimitExceeded, Misconfigured
from issuelens.domain.sandbox.operator import SandboxSettings, Service
from issuelens.domain.tracker.files import File
from tests.rigs.coding import bubblewrap, web_server
from tests.rigs.programs import require

SETTINGS = SandboxSettings(memory_mb=256, processes=16, file_mb=4, output_kb=2)


@pytest.fixture(params=["in-memory", "bubblewrap"])
async def workspace(request):
    sandbox = InMemorySandbox() if request.param == "in-memory" else await bubblewrap(SETTINGS)
    async with sandbox.workspace() as workspace:
        yield workspace


@pytest.fixture
async def real():
    async with (await bubblewrap(SETTINGS)).workspace() as workspace:
        yield workspace


async def python(workspace, code, **options):
    return await workspace.run(["python3", "-c", code], **{"seconds": 20} | options)


@pytest.mark.parametrize("path", ["a/b c.txt", "-rf", "naïve/$(x)'\"*.py", "long/" * 30 + "x"])
async def test_a_file_keeps_its_bytes_under_any_name(workspace, path):
    await workspace.fill({path: File(b"\0one\r\n")})
    assert await workspace.read(path, 100) == b"\0one\r\n"
    await workspace.write(path, b"")
    assert await workspace.read(path, 100) == b""
    await workspace.write(path, None)
    assert await workspace.read(path, 100) is None


async def test_a_copy_goes_its_own_way(workspace):
    await workspace.fill({"a": File(b"base"), ".hidden": File(b"too")})
    async with workspace.copy() as copy:
        await copy.write("a", b"changed")
        assert await copy.read(".hidden", 10) == b"too"
        assert dict((await copy.versions()).items() - (await workspace.versions()).items()).keys() == {"a"}
    assert await workspace.read("a", 10) == b"base"
    with pytest.raises(LimitExceeded):
        await workspace.read("a", 3)
    assert (await workspace.run(["no-such-program"], seconds=60)).code == 127


async def test_links_are_never_followed(workspace, tmp_path):
    (planted := tmp_path / "planted").write_text("secret")
    links = {"out": bytes(planted), "folder": bytes(tmp_path), "inside": b"real"}
    await workspace.fill({"real": File(b"x"), **{name: File(to, "link") for name, to in links.items()}})
    for path in ("out", "folder/planted", "inside"):
        with pytest.raises(InvalidInput, match="not a plain file"):
            await workspace.read(path, 100)
        with pytest.raises(InvalidInput, match="not a plain file"):
            await workspace.write(path, b"overwritten")
    assert planted.read_text() == "secret"


async def test_a_planted_secret_is_out_of_reach(real, monkeypatch):
    monkeypatch.setenv("PLANTED", "planted-in-the-environment")
    with tempfile.NamedTemporaryFile("w") as planted:
        planted.write("planted-in-a-file")
        planted.flush()
        shutil.copymode("/bin/sh", planted.name)  # anyone may read it, so only the sandbox hides it
        seen = await real.run(["sh", "-c", f"cat {planted.name}; env; cat /proc/[0-9]*/environ"], seconds=60)
    assert "No such file" in seen.output
    assert "HOME=/home" in seen.output
    assert "planted-in" not in seen.output


async def test_an_execution_reaches_no_server_on_the_host(real):
    with web_server() as server:
        code = f"import urllib.request as u; u.urlopen('{server.url}/x', timeout=5)"
        assert "Connection refused" in (await python(real, code)).output
        assert server.seen == []


@pytest.mark.parametrize("way", [[], ["--proxytunnel"]], ids=["http", "tunnel, as for https"])
async def test_set_up_reaches_only_its_hosts(real, way):
    require("curl")

    async def curl(*arguments):
        return await real.set_up(["curl", "-fsS", *way, *arguments], seconds=20, hosts=[listed.url])

    with web_server() as other, web_server(away=(302, {"Location": other.url}, ""), big="x" * 3_000_000) as listed:
        assert (await curl(f"{listed.url}/a?b=c")).output == "/a?b=c as None"
        assert (await curl(f"{listed.url}/big", "-o", "big", "-w", "%{size_download}")).output == "3000000"
        for refused in (await curl(other.url), await curl("--location", f"{listed.url}/away")):
            assert not refused.passed
            assert refused.output.endswith(f"127.0.0.1:{other.server_port} is not among `setup-hosts`")
        assert not (await curl("--noproxy", "*", listed.url)).passed
        assert other.seen == []
    assert (await curl(listed.url)).output.endswith("could not be reached")


async def test_the_gateway_outlasts_bad_requests_and_ends_with_a_silent_host(tmp_path):
    async def send(request):
        reader, writer = await asyncio.open_unix_connection(tmp_path / "gateway")
        with closing(writer), suppress(ConnectionError):
            writer.write(request + b"\r\n\r\n")
            return await reader.read(12)

    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        async with Gateway([host]).listening(tmp_path / "gateway"):
            for bad in (b"", b"\xff", b"CONNECT :x HTTP/1.1", b"GET http://[ HTTP/1.1", b"x" * 100_000):
                assert not await send(bad)
            assert await send(b"GET / HTTP/1.1") == b"HTTP/1.1 403"
            assert await send(f"CONNECT {host} HTTP/1.1".encode()) == b"HTTP/1.1 200"
    assert len(asyncio.all_tasks()) == 1


async def test_no_capabilities_and_nowhere_to_write_but_the_workspace(real):
    script = "grep ^Cap /proc/self/status | cut -f2 | sort -u; for d in / /usr/bin /etc /deps /dev .; do touch $d/x 2>/tmp/e && echo $d; done"  # noqa: E501
    assert (await real.run(["sh", "-c", script], seconds=60)).output.split() == ["0" * 16, "."]
    assert not (await real.run(["touch", "y"], seconds=5, writable=False)).passed


async def test_only_the_workspace_and_home_last_and_copies_share_the_dependencies(real):
    await real.set_up(
        ["sh", "-c", "mkdir /deps/bin; echo 'echo installed' >/deps/bin/tool; chmod +x /deps/bin/tool"], seconds=5
    )
    await real.fill({"run.sh": File(b"#!/bin/sh\ntouch kept ~/cache /tmp/lost; sleep 600 &", "executable")})
    assert (await real.run(["./run.sh"], seconds=60)).passed
    async with real.copy() as copy:
        seen = await copy.run(["sh", "-c", "tool; ls kept; ls /tmp; rm -v ~/cache"], seconds=60)
    assert seen.output == "installed\nkept\nremoved '/home/cache'\n"
    assert (await real.run(["ls", "/home"], seconds=60)).output == "cache\n"


async def test_limits_on_memory_processes_files_and_output(real):
    assert "MemoryError" in (await python(real, "bytearray(300 << 20)")).output
    forks = "import subprocess as s; [s.Popen(['sleep', '9']) for _ in range(40)]"
    assert "Resource temporarily unavailable" in (await python(real, forks)).output
    assert "File too large" in (await python(real, "open('big', 'wb').write(bytes(5 << 20))")).output
    output = (await python(real, "print('start' + 'x' * 5_000_000 + 'end')")).output
    assert (output[:5], output[-4:], "left out" in output, len(output) < 2200) == ("start", "end\n", True, True)
    with pytest.raises(InvalidInput, match="under 100,000 bytes"):
        await python(real, "#" * 200_000)


async def test_memory_is_what_all_processes_use_and_not_what_they_reserve(real):
    assert (await python(real, "import mmap; mmap.mmap(-1, 10 << 30, mmap.MAP_PRIVATE, 0)")).passed
    hog = "python3 -c 'import time; held = bytes([1]) * (100 << 20); time.sleep(60)'"
    seen = await real.run(["sh", "-c", f"({hog} &); ({hog} &); {hog}"], seconds=50)
    assert (seen.passed, seen.output.strip()) == (False, "Stopped: its processes used more than 256 MB of memory.")


HELD_OUTSIDE_THE_HEAP = {
    "shared pages": "m = mmap.mmap(-1, 80 << 20); m[::4096] = bytes(20480); m.madvise(mmap.MADV_DONTNEED)",
    "temporary files": "[open(f'{d}/f', 'wb').writelines([bytes(1 << 20)] * 40) for d in ('/tmp', '/dev/shm')]",
    "after the first thread": "import ctypes, threading as t; "
    "t.Timer(0.2, lambda: [mmap.mmap(-1, 80 << 20), time.sleep(60)]).start(); ctypes.CDLL(None).pthread_exit(0)",
    "sockets": "pairs = [socket.socketpair() for _ in range(400)]; [a.send(bytes(200_000)) for a, _ in pairs]",
}


@pytest.mark.parametrize("kind", HELD_OUTSIDE_THE_HEAP)
async def test_memory_outside_the_heap_counts(kind):
    async with (await bubblewrap(SandboxSettings(memory_mb=64))).workspace() as workspace:
        seen = await python(workspace, f"import mmap, socket, time; {HELD_OUTSIDE_THE_HEAP[kind]}; time.sleep(60)")
    assert "used more than 64 MB" in seen.output


async def test_memory_that_no_process_would_own_is_refused(real):
    calls = "c.memfd_create(b'x', 0), c.shmget(0, 1 << 20, 0o600), c.msgget(0, 0o600), c.shmget(0, 56, 0o600)"
    assert (await python(real, f"import ctypes; c = ctypes.CDLL(None); print({calls})")).output == "-1 -1 -1 0\n"


async def test_all_files_together_are_capped_and_a_copy_gives_its_room_back(real):
    many = "for n in range({}): open(f'{{n}}', 'wb').write(bytes(1 << 20))"
    async with real.copy() as copy:
        seen = await python(copy, many.format(20))
        assert "No space left" in seen.output and "filled their 16 MB" in seen.output
        with pytest.raises(InvalidInput, match="disk-mb"):
            await copy.write("more", bytes(1 << 20))
    assert (await python(real, many.format(15))).passed
    assert "filled their 16 MB" in (await python(real, "for n in range(5000): open(f'empty{n}', 'w')")).output


KILLED = """
import asyncio
from issuelens.adapters.sandbox.workspace import Bubblewrap
from issuelens.domain.sandbox.operator import SandboxSettings

async def main():
    async with Bubblewrap(SandboxSettings()).workspace() as workspace:
        await workspace.write("checkout", b"private")
        print(workspace.volume.outside, flush=True)
        await workspace.run(["sleep", "600"], seconds=600)

asyncio.run(main())
"""


async def test_a_killed_run_leaves_no_file_and_no_process():
    await bubblewrap(SETTINGS)
    host = await asyncio.create_subprocess_exec(sys.executable, "-c", KILLED, stdout=asyncio.subprocess.PIPE)
    folder, started = Path((await host.stdout.readline()).decode().strip()), []
    while "sleep" not in [each.name() for each in started]:
        await asyncio.sleep(0.05)
        started = psutil.Process(host.pid).children(recursive=True)
    assert folder.name.startswith("issuelens-") and not list(folder.rglob("checkout"))
    host.kill()
    await host.wait()
    for process in started:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.02)
    assert not folder.exists()


@pytest.mark.parametrize("stop", ["deadline", "cancellation"])
async def test_nothing_outlives_its_execution(real, stop):
    argv = ["sh", "-c", "setsid sh -c 'while :; do echo >>beat; sleep 0.01; done' & sleep 600"]
    for seconds in (0.5, 4, 32):  # a busy machine may need longer for the first beat
        if stop == "deadline":
            assert (await real.run(argv, seconds=seconds)).code is None
        else:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(real.run(argv, seconds=600), seconds)
        if beats := await real.read("beat", 10_000):
            break
    await asyncio.sleep(0.1)
    assert beats
    assert await real.read("beat", 10_000) == beats


async def test_a_service_answers_inside_and_a_dead_one_is_told_apart(real):
    service = Service(("python3", "-m", "http.server", "--bind", "127.0.0.1", "4001"), 4001)
    code = "import urllib.request as u; print(u.urlopen('http://localhost:4001').status)"
    assert (await python(real, code, services=[service])).output == "200\n"
    dead = await python(real, code, services=[Service(("sh", "-c", "echo no licence"), 4001)])
    assert (dead.code, "no licence" in dead.output) == (125, True)


async def test_a_workspace_is_removed_whatever_it_holds(tmp_path):
    (planted := tmp_path / "planted").write_text("mine")
    async with (await bubblewrap(SETTINGS)).workspace() as workspace:
        mess = f"import os\nos.symlink('{tmp_path}', 'link')\nfor _ in range(1100): os.mkdir('d'); os.chdir('d')"
        async with workspace.copy() as copy:
            assert (await python(copy, f"{mess}\nos.chmod('/workspace/d', 0); os.chmod('/workspace', 0)")).passed
    assert not workspace.volume.outside.exists()
    assert planted.read_text() == "mine"


async def test_a_sandbox_that_cannot_start_says_why_and_refuses(tmp_path, monkeypatch):
    await bubblewrap(SETTINGS)
    broken = Bubblewrap(SandboxSettings(mounts=(f"{tmp_path}/missing",)))
    with pytest.raises(Misconfigured, match=r"cannot start .*missing"):
        await broken.workspace().__aenter__()
    monkeypatch.setattr("issuelens.adapters.sandbox.workspace.SYSTEM_PATH", str(tmp_path))
    assert await broken.problem() == "The sandbox needs `bwrap`; install the bubblewrap package."
