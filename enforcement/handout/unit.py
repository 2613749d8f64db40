"""The agent's systemd unit, and where it expects its files."""

import re
from collections.abc import Sequence
from pathlib import Path

NAME = "trimtab-agent.service"
UNIT_FILE = Path("/etc/systemd/system", NAME)
PROGRAM = Path("/opt/trimtab/trimtab-agent.pyz")
TOKEN_FILE = Path("/etc/trimtab-agent/token")

_TEXT = """\
[Unit]
Description=Trimtab node agent
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart={command}
Restart=always
RestartSec=5
# It takes harmful changes back, so it must keep running when the node is short of memory or CPU.
OOMScoreAdjust=-900
CPUWeight=1000
# ProtectControlGroups would stop --enforce, and ProtectKernelLogs would hide some OOM kills.
NoNewPrivileges=yes
ProtectSystem=full

[Install]
WantedBy=multi-user.target
"""


def text(python: str, options: Sequence[str]) -> str:
    words = [python, "-I", str(PROGRAM), "--token-file", str(TOKEN_FILE), *options]
    return _TEXT.format(command=" ".join(map(_quoted, words)))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w@+=:,./-]+", word):
        return word
    escaped = re.sub(r'[\\"\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", word)
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'
