# Choose one profile. docs/hosting.md has the steps.
#
#   docker compose --profile server up -d    one relay, behind Caddy
#   docker compose --profile cluster up -d   three nodes, PostgreSQL and Valkey, behind Caddy
#   docker compose --profile mock up         a relay and the mock Discord, on localhost; needs no .env
#
# No variable is marked as required, since Compose would then demand it of every profile.
# The relay names any that is missing.

# Passed on from .env or the shell, if set.
x-settings: &settings
  PARLEY_PUBLIC_URL:
  DISCORD_BOT_TOKEN:
  DISCORD_CLIENT_SECRET:
  DISCORD_APPLICATION_ID:
  DISCORD_PUBLIC_KEY:
  DISCORD_BASE_URL:
  PARLEY_DISCORD_INSTALL:
  PARLEY_SIGNUP:
  PARLEY_INSTALL_SOURCE:
  PARLEY_METRICS_PORT:
  PARLEY_ASKS_PER_MINUTE:
  PARLEY_LOGINS_PER_MINUTE:
  PARLEY_JOINS_PER_HOUR:
  PARLEY_WRONG_CODES_PER_ACCOUNT:
  PARLEY_WRONG_CODES_PER_ADDRESS:
  PARLEY_DISCORD_REQUESTS_PER_SECOND:
  PARLEY_TIMING:
  # No port of a relay is published, so only Compose's own network reaches it.
  PARLEY_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
  PARLEY_METRICS_HOST: 0.0.0.0

x-database: &database
  PARLEY_DATABASE: postgresql://parley@postgres/parley
  PGPASSWORD: ${POSTGRES_PASSWORD:-}

x-logging: &logging
  driver: local # rotates, unlike the default

x-parley: &parley
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging

x-relay: &relay
  <<: *parley
  restart: unless-stopped
  stop_grace_period: 20s
  healthcheck:
    test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
    interval: 15s
    timeout: 10s
    start_period: 30s

x-node: &node
  <<: *relay
  profiles: [cluster]
  environment:
    <<: [*settings, *database]
    PARLEY_REDIS_URL: redis://valkey:6379
    PARLEY_CLUSTER_KEY:
  depends_on:
    postgres: {condition: service_healthy}
    valkey: {condition: service_healthy}

x-caddy: &caddy
  image: caddy:2
  restart: unless-stopped
  logging: *logging
  ports: ["80:80", "443:443"]
  volumes:
    - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
    - caddy:/data

services:
  relay:
    <<: *relay
    profiles: [server]
    environment: *settings
    volumes: ["relay:/data"]

  caddy:
    <<: *caddy
    profiles: [server]
    environment:
      PARLEY_PUBLIC_URL:
      RELAY_NODES: relay:8000

  node1: *node
  node2: *node
  node3: *node

  cluster-caddy:
    <<: *caddy
    profiles: [cluster]
    environment:
      PARLEY_PUBLIC_URL:
      RELAY_NODES: node1:8000 node2:8000 node3:8000

  postgres:
    image: postgres:17
    profiles: [cluster, migrate]
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: parley
      POSTGRES_PASSWORD:
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's first-run server does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, parley]
      interval: 5s
      start_period: 60s

  valkey:
    image: valkey/valkey:8
    profiles: [cluster]
    restart: unless-stopped
    logging: *logging
    command: [valkey-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s

  mock:
    <<: *parley
    profiles: [mock]
    entrypoint: [python, -m, mockdiscord]
    command: [--host, 0.0.0.0, --port, "8001"]
    # The mock trusts whoever can reach it, so both ports stay on loopback.
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:8001:8001"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8001))"]
      interval: 2s
      start_period: 30s

  mock-relay:
    <<: *relay
    profiles: [mock]
    restart: "no"
    # One network namespace, so that localhost means the same to the relay, the mock and your browser.
    network_mode: service:mock
    depends_on:
      mock: {condition: service_healthy}
    volumes: ["./deploy/with_mock.py:/with_mock.py:ro"]
    entrypoint: [python, /with_mock.py, parley-relay]
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      PARLEY_PUBLIC_URL: http://localhost:8000
      DISCORD_BASE_URL: http://localhost:8001

  # docker compose run --rm --user "$(id -u):$(id -g)" setup
  setup:
    <<: *parley
    profiles: [setup]
    command: [setup]
    working_dir: /host
    volumes: [".:/host"]

  # docker compose run --rm migrate
  migrate:
    <<: *parley
    profiles: [migrate]
    command: [migrate]
    environment: *database
    volumes: ["relay:/data"]
    depends_on:
      postgres: {condition: service_healthy}

volumes:
  relay:
  caddy:
  postgres:
