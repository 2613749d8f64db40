{% autoescape off %}# Trimtab's agent on every Linux client that has raw_exec enabled, Python 3.10 or later and psutil.
# It takes its token from the variable nomad/jobs/trimtab-agent. Fetch and run this again after upgrading the server.

variable "enforce" {
  description = "Apply approved changes. Without it, the agent only observes."
  type        = bool
  default     = false
}

variable "options" {
  description = "More of the agent's options."
  type        = list(string)
  default     = []
}

variable "python" {
  type    = string
  default = "python3"
}

job "trimtab-agent" {
  type      = "system"
  node_pool = "all"

  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }

  group "agent" {
    restart {
      attempts = 10
      interval = "1m"
      delay    = "5s"
      mode     = "delay"
    }

    task "agent" {
      # It must see the host's cgroups and processes. Its state stays in /var/lib/trimtab-agent.
      driver       = "raw_exec"
      kill_timeout = "30s"

      config {
        command = var.python
        args = concat(
          ["-I", "local/trimtab-agent.pyz", "--server", "{{ server }}"],
          ["--token-file", "secrets/token", "--name", "$${node.unique.name}"],
          var.enforce ? ["--enforce"] : [],
          var.options,
        )
      }

      artifact {
        source      = "{{ server }}{% url 'agent-file' %}"
        destination = "local/trimtab-agent.pyz"
        mode        = "file"

        options {
          checksum = "sha256:{{ sha256 }}"
        }
      }

      template {
        data        = {% verbatim %}"{{ with nomadVar \"nomad/jobs/trimtab-agent\" }}{{ .token }}{{ end }}"{% endverbatim %}
        destination = "secrets/token"
        perms       = "600"
      }

      resources {
        cpu    = 100
        memory = 128
      }
    }
  }
}
{% endautoescape %}
