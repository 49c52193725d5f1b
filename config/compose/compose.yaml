# The proxy in front of the simulated host. docs/deployment.md has the commands.
# Make the store once, before the first start: docker compose run --rm --no-deps --build proxy init
# No service here runs it, because it would then hide a lost volume.
name: nexo-once

x-locked-down: &locked-down
  build: ../..
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped

services:
  proxy:
    <<: *locked-down
    environment:
      NEXO_ONCE_DEFAULT_UPSTREAM: http://host:9000
      # The ports and mounts below depend on these, so a settings file that disagrees stops the start.
      NEXO_ONCE_FIXED_LISTEN: http://0.0.0.0:8080
      NEXO_ONCE_FIXED_ADMIN: 0.0.0.0:9464
      NEXO_ONCE_FIXED_DATA_DIR: /var/lib/nexo-once
      NEXO_ONCE_FIXED_STORE_KEY_FILE: /run/secrets/store.key
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9464:9464
    volumes:
      - store:/var/lib/nexo-once
    secrets: [store.key]
    # So Compose stops the proxy first, and the host is there to answer what is in flight.
    depends_on: [host]
    stop_grace_period: 3m20s
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s

  # `docker compose logs console` shows the link that signs in.
  console:
    <<: *locked-down
    command: [console]
    environment:
      NEXO_ONCE_FIXED_DATA_DIR: /var/lib/nexo-once
      NEXO_ONCE_FIXED_STORE_KEY_FILE: /run/secrets/store.key
    # This machine's own loopback. To publish a port instead, the console needs OpenID Connect: see docs/console.md.
    network_mode: host
    volumes:
      - store:/var/lib/nexo-once
    secrets: [store.key]

  # No published port, so nothing outside goes around the proxy.
  host:
    <<: *locked-down
    command: [simulate-host, --listen, "http://0.0.0.0:9000"]

volumes:
  store:

secrets:
  store.key:
    file: secrets/store.key
