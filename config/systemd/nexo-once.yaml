# Goes in /etc/nexo-once.
upstream: http://127.0.0.1:9000
listen: http://0.0.0.0:8080
mode: observe # change to enforce once it has run for 48 hours
explicitStorage: true
dataDir: /var/lib/nexo-once
store:
  keyFile: /etc/nexo-once/store.key
