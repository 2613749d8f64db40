server {
  enabled          = true
  bootstrap_expect = 1
  heartbeat_grace  = "24h" # fake nodes send no heartbeats
}
