"""Pastes the command of "Add a node" under real systemd. For the lab machine only, since it installs a service.

Its argument is a folder with the command, the script that it fetches, and a Python that has psutil.
"""

import os
import subprocess
import sys
from pathlib import Path

from capacity.units import MIB
from tests.enforcement.agent.receiver import TOKEN, Handler, Receiver, eventually

SERVER = "https://trimtab.test"
UNIT = "trimtab-agent.service"
ALLOCATION = "5456bd7a-9fc0-c0dd-6131-cbee77f57577"
ODD = "a \"b\" 'c' $HOME %h \\n;"


def shell(command):
    return subprocess.run(["sh", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def serve_script(handler):
    handler.send_response(200)
    handler.end_headers()
    handler.wfile.write((folder / "install.sh").read_text().replace(SERVER, handler.server.url).encode())


def paste(options="", token=TOKEN):
    """As root, so without sudo."""
    command = (folder / "command").read_text().replace(SERVER, receiver.url).replace("sudo ", "")
    return shell(f"{command.replace('TOKEN', token)} {options}")


def assert_fails(done, reason):
    assert done.returncode != 0, done.stdout
    assert reason in done.stdout, done.stdout


def it_says_what_is_missing_and_leaves_nothing():
    assert_fails(paste(token="TOKEN"), "Put an agent token")
    shell("mount --bind /bin/false $(readlink -f /usr/bin/python3)")
    assert_fails(paste(), "needs Python 3.10 or later")
    shell("umount $(readlink -f /usr/bin/python3)")
    shell("rm -rf /usr/lib/python3/dist-packages/psutil /usr/local/lib/python3*/dist-packages/psutil")
    assert_fails(paste(), "lacks psutil")
    assert not Path("/etc/trimtab-agent").exists()


def a_refused_token_fails_the_command():
    assert_fails(paste(token="wrong"), "does not report")
    assert f" --server {receiver.url}\n" in Path("/etc/systemd/system", UNIT).read_text()  # and no --enforce


def a_second_paste_replaces_the_token_and_the_options():
    os.environ["ODD"] = ODD
    done = paste('--enforce --cgroups "apps/*" --label "odd=$ODD"')
    assert done.returncode == 0, done.stdout
    # The first paste's service may have got in a report with the new token.
    eventually(lambda: receiver.running(UNIT) and receiver.statuses[-1]["enforcing"])
    assert receiver.statuses[-1]["labels"] == {"odd": ODD}, receiver.statuses[-1]
    assert set(receiver.enrolled) == {"vmlab"}, receiver.enrolled
    assert Path("/etc/systemd/system/multi-user.target.wants", UNIT).exists()
    assert Path("/etc/trimtab-agent/token").stat().st_mode & 0o777 == 0o600
    assert TOKEN not in done.stdout + shell(f"systemctl cat {UNIT}; systemctl show {UNIT}; cat /proc/*/cmdline").stdout


def the_unit_lets_it_enforce():
    agent = int(shell(f"systemctl show -pMainPID --value {UNIT}").stdout)
    assert Path(f"/proc/{agent}/oom_score_adj").read_text() == "-900\n"
    folder = start("apps/web", "sleep 600 >/dev/null 2>&1 &")
    outcome, _ = receiver.order("apps/web", 96 * MIB)
    assert outcome["result"] == "applied", outcome
    assert int((folder / "memory.max").read_text()) == 96 * MIB
    done = shell(
        f"nsenter -m -t {agent} setpriv --no-new-privs systemctl set-property --runtime job.service CPUWeight=99"
    )
    assert done.returncode == 0, done.stdout


def start(path, command):
    folder = Path("/sys/fs/cgroup", path)
    folder.mkdir(parents=True)
    for parent in reversed(Path(path).parents):
        Path("/sys/fs/cgroup", parent, "cgroup.subtree_control").write_text("+memory")
    (folder / "memory.max").write_text("16M")
    shell(f"echo $$ >{folder}/cgroup.procs; {command}")
    return folder


def it_sees_a_kill_whose_cgroup_has_gone():
    shell(f"systemctl kill --signal=STOP {UNIT}")
    start(f"nomad.slice/share.slice/{ALLOCATION}.greedy.scope", "exec tail /dev/zero").rmdir()
    shell(f"systemctl kill --signal=CONT {UNIT}")
    (track,) = eventually(lambda: receiver.tracks(f"greedy-{ALLOCATION}"))
    assert track["task"]["limits"]["memory_limit_bytes"] == 16 * MIB
    assert [sample.oom_kills for sample in receiver.samples(f"greedy-{ALLOCATION}")] == [1]


if __name__ == "__main__":
    assert os.environ.get("TRIMTAB_LAB") == "vm"
    folder, Handler.do_GET = Path(sys.argv[1]), serve_script
    Path("/sys/fs/cgroup/nomad.slice").mkdir()  # as a Nomad client does when it starts
    with Receiver() as receiver:
        it_says_what_is_missing_and_leaves_nothing()
        os.environ["PATH"] = f"{folder}/python/bin:{os.environ['PATH']}"
        a_refused_token_fails_the_command()
        a_second_paste_replaces_the_token_and_the_options()
        the_unit_lets_it_enforce()
        it_sees_a_kill_whose_cgroup_has_gone()
