# nexo-once serve --config config/nexo-once.yaml
# Only `upstream` is needed. The other values shown are the defaults; docs/settings.md lists them all.

upstream: http://127.0.0.1:9000 # your nexo host, or a list of it and its standbys
# listen: http://127.0.0.1:8080 # where terminals connect; 0.0.0.0 accepts other machines, as the image does
# admin: 127.0.0.1:9464 # /metrics, /healthz and /readyz

# For several listeners, write these in place of `listen` and `upstream`.
# routes:
#   - { listen: http://0.0.0.0:8080, upstream: http://127.0.0.1:9000 }
#   - { listen: tcp://0.0.0.0:5000, upstream: [tcp://10.0.0.1:5000, tcp://10.0.0.2:5000] }

# The proxy's whole memory: keep it on a local disk that outlives the process.
# Paths in this file are relative to this file.
dataDir: ../data

# Keep the store key apart from the store and its backups. Make one with `openssl rand -hex 32`,
# and then make the store, once, with `nexo-once init`.
# store:
#   keyFile: /etc/nexo-once/store.key

hold: 3m # how long to wait for the host
retention: 48h # how long retransmissions are recognised

# `manual` or `auto` keeps the advices that the host never got, and delivers them. Read docs/delivery.md first.
delivery: off

retransmissionLimit: 5
whenPending: auto # SUSP for terminals that know the code; older ones wait
repeatedOriginal: auto # `replay` for terminals that resend with no counter

# The last three settings, for single terminals.
# pois:
#   00012345: { retransmissionLimit: 9 }
