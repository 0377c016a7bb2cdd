# Put REDIS_PASSWORD, POSTGRES_PASSWORD and DESKHAND_SECRET_KEY in .env, each from `openssl rand -hex 16`.
name: deskhand

x-deskhand: &deskhand
  build: .
  init: true
  environment:
    DESKHAND_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    DESKHAND_DATABASE_URL: postgresql://deskhand:${POSTGRES_PASSWORD:?set it in .env}@postgres/deskhand
    DESKHAND_SECRET_KEY: ${DESKHAND_SECRET_KEY:?set it in .env}
    DESKHAND_LOG_FORMAT: json
    DESKHAND_TIMEZONE: ${DESKHAND_TIMEZONE:-UTC}
  env_file:
    - path: .env
      required: false

x-service: &service
  <<: *deskhand
  restart: unless-stopped
  depends_on:
    redis: {condition: service_healthy}
    migrate: {condition: service_completed_successfully}

x-worker: &worker
  <<: *service
  healthcheck:
    test: ["CMD-SHELL", "celery -A workers inspect ping --timeout 5 -d celery@$$(hostname)"]
    interval: 30s
    timeout: 15s
    start_period: 30s

services:
  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    command: >
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --maxmemory ${REDIS_MAXMEMORY:-2gb} --requirepass ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: deskhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "deskhand"]
      interval: 5s

  migrate:
    <<: *deskhand
    command: deskhand migrate
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  api:
    <<: *service
    command: deskhand serve --host 0.0.0.0 --port 8400
    ports: ["127.0.0.1:${API_PORT:-8400}:8400"]
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz')"]
      interval: 10s
      start_period: 30s

  job-worker:
    <<: *worker
    command: deskhand worker --queue jobs
    stop_grace_period: 5m

  tool-worker:
    <<: *worker
    command: deskhand worker --queue tools
    stop_grace_period: 16m

volumes:
  redis:
  postgres:
