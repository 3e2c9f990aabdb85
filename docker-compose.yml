# See docs/operations.md. The password comes from your environment, or from an .env file that git ignores.
x-pricetree: &pricetree
  build: .
  init: true
  environment:
    PRICETREE_DATABASE_URL: postgresql://pricetree@db/pricetree
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
  depends_on:
    db:
      condition: service_healthy

x-dask: &dask
  build: .
  init: true
  profiles: [dask]
  entrypoint: [dask]
  healthcheck:
    disable: true

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pricetree
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    volumes:
      - registry:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it initialises, the image runs a server that answers only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pricetree]
      interval: 2s
      retries: 30

  # Runs once. For your own file: docker compose run --rm -v "$PWD:/in:ro" train train /in/FILE --name NAME
  train:
    <<: *pricetree
    command: [demo, --no-serve]
    healthcheck:
      disable: true

  # The API does not start without a key: docker compose run --rm keys create NAME
  keys:
    <<: *pricetree
    profiles: [tools]
    entrypoint: [pricetree, keys]
    command: [list]

  api:
    <<: *pricetree
    restart: unless-stopped
    stop_grace_period: 35s
    ports:
      - 127.0.0.1:8000:8000

  # Dask has no authentication, so it publishes no port.
  scheduler:
    <<: *dask
    command: [scheduler, --no-dashboard]

  worker:
    <<: *dask
    command: [worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard]
    depends_on: [scheduler]

volumes:
  registry:
