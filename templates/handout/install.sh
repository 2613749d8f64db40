{% autoescape off %}# Installs Trimtab's agent as a systemd service. Arguments go to the agent, and `token` is set before this text.
# Nothing runs before the last line, so a download that breaks off changes nothing.

fail() {
  echo "trimtab-agent: $1" >&2
  exit 1
}

find_python() {
  lack="This needs Python 3.10 or later. Install it and psutil, as with \`apt install python3 python3-psutil\`."
  for python in python3 /usr/bin/python3 python3.14 python3.13 python3.12 python3.11 python3.10; do
    "$python" -Ic 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null || continue
    "$python" -Ic 'import psutil' 2>/dev/null && return
    lack="$python lacks psutil. Install it, as with \`apt install python3-psutil\` or \`dnf install python3-psutil\`."
  done
  fail "$lack"
}

main() {
  set -eu
  [ "${token:-TOKEN}" != TOKEN ] || fail "Put an agent token in place of TOKEN."
  find_python
  agent=$(mktemp)
  trap 'rm -f "$agent"' EXIT
  base64 -d >"$agent" <<'END.'
{{ agent }}END.
  printf %s "$token" | "$python" -I "$agent" install --server {{ server }} "$@"
}

{ main "$@"; }
{% endautoescape %}
