# Postgres and Electric's own server, with the demo's tables, for trying tabstep against the real thing.
#
#   docker compose up      Electric is then at http://127.0.0.1:3001/v1/shape
#   docker compose down    forgets all data
#
# This file has not been run: the project's tests have no Docker engine. Its syntax was checked with
# `docker compose config`, and the two SQL files were run against Postgres.
#
# The password is public and Electric asks for no secret, so both listen on loopback only.
name: tabstep

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_DB: tabstep
      POSTGRES_PASSWORD: tabstep
    ports:
      - "127.0.0.1:54321:5432"
    volumes:
      - ./server/proxy/issues.sql:/docker-entrypoint-initdb.d/issues.sql:ro
      - ./web/demo/related.sql:/docker-entrypoint-initdb.d/related.sql:ro
    healthcheck:
      # Over TCP, because the server that runs those files answers on its Unix socket before it is done.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 1s
      retries: 60

  electric:
    image: electricsql/electric:1.7.12
    environment:
      DATABASE_URL: postgresql://postgres:tabstep@postgres:5432/tabstep?sslmode=disable
      ELECTRIC_INSECURE: "true"
    ports:
      # 3000 is left to tabstep-dev, which serves the demo's page and takes its uploads.
      - "127.0.0.1:3001:3000"
    depends_on:
      postgres:
        condition: service_healthy
