# One host: Postgres, Valkey, the API and workers. `--profile metrics` adds a collector and
# Prometheus. Settings and secrets come from .env, beside this file. See README.md here.
name: minutebook

x-minutebook: &minutebook
  build:
    context: ../..
    dockerfile: ops/deploy/Dockerfile
  env_file:
    - path: .env
      required: false
  environment:
    MINUTEBOOK_DATABASE_URL: postgresql://minutebook@postgres/minutebook
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    MINUTEBOOK_BROKER_URL: redis://:${VALKEY_PASSWORD:?set it in .env}@valkey:6379/0
    MINUTEBOOK_WORKERS: "0"
    MINUTEBOOK_SEALING_KEY: /var/lib/minutebook-sealing/sealing-key.pem
  depends_on:
    postgres:
      condition: service_healthy
    valkey:
      condition: service_healthy
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # The sandbox makes a user namespace and mounts in it, which Docker's default profiles forbid.
  # It needs no capability, and puts generated code under a filter of its own.
  security_opt:
    - seccomp=unconfined
    - apparmor=unconfined
    - no-new-privileges:true

services:
  api:
    <<: *minutebook
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8420:8420"]
    volumes:
      - home:/var/lib/minutebook # It holds the signing key, which workers have no need of.
      - erasures:/var/lib/minutebook/erasures
      - sealing:/var/lib/minutebook-sealing
      - cache:/var/cache/minutebook
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8420/health/ready", timeout=5)
      start_period: 60s
    stop_grace_period: 30s

  worker:
    <<: *minutebook
    command: [worker, --processes, "4"]
    volumes:
      - erasures:/var/lib/minutebook/erasures
      - sealing:/var/lib/minutebook-sealing
      - cache:/var/cache/minutebook
    stop_grace_period: 6m # Longer than one model call. A job that is cut off is done again.

  postgres:
    image: pgvector/pgvector:0.8.1-pg17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --data-checksums
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    healthcheck:
      # Over TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=minutebook]
      interval: 5s
      start_period: 60s
    shm_size: 512m
    stop_grace_period: 1m
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9
    # Postgres owns the jobs, so nothing is saved. The password stays off the command line.
    command:
      - sh
      - -c
      - echo "requirepass $$REDISCLI_AUTH" > /tmp/valkey.conf && exec valkey-server /tmp/valkey.conf --save ""
    user: valkey
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

  collector:
    profiles: [metrics]
    image: otel/opentelemetry-collector-contrib:0.140.1
    environment:
      LISTEN_ADDRESS: 0.0.0.0
    volumes:
      - ./collector.yaml:/etc/otelcol-contrib/config.yaml:ro
    restart: unless-stopped

  prometheus:
    profiles: [metrics]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

volumes:
  cache:
  erasures: # What `restore` must erase again. The server and the workers both add to it.
  home:
  postgres:
  prometheus:
  sealing: # The sealing key. Back it up apart from the database.
