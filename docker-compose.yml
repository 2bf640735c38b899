# The first start:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose build
#   docker compose run --rm api foldwise keys create admin
#   docker compose up --detach --wait
name: foldwise

# Docker's default driver keeps every line for ever; this one keeps 100 MB a container.
x-logging: &logging
  driver: local

x-foldwise: &foldwise
  image: foldwise:local
  # `migrate` builds the image. One of that name in a registry would be a stranger's.
  pull_policy: never
  init: true
  restart: unless-stopped
  logging: *logging
  environment:
    FOLDWISE_DATABASE_URL: postgresql://foldwise:${POSTGRES_PASSWORD:?put a password in .env, as the top of docker-compose.yml shows}@postgres:5432/foldwise
    FOLDWISE_BROKER_URL: redis://redis:6379/0
    # Each worker takes its share of the memory.
    FOLDWISE_WORKERS_PER_MACHINE: ${FOLDWISE_REPLICAS:-2}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: foldwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password in .env, as the top of docker-compose.yml shows}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, foldwise]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    logging: *logging
    # Messages only wake workers, so none needs to be kept.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *foldwise
    build: .
    command: [foldwise, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *foldwise
    command: [foldwise, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${FOLDWISE_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      # It passes only while the database, the broker and a worker are there too.
      # Docker may hand containers an `http_proxy`, which could not reach this address.
      test: [CMD, python, -c, "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *foldwise
    command: [foldwise, worker, --workers, "1"]
    deploy:
      replicas: ${FOLDWISE_REPLICAS:-2}

volumes:
  database:
