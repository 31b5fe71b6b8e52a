# Adds a Temporal server to compose.yaml, for workers. docs/how-to/workers.md explains it.
# From this folder: docker compose -f compose.yaml -f compose.temporal.yaml up -d --build

services:
  temporal:
    image: docker.io/temporalio/temporal:1.7.0
    command: server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
    restart: unless-stopped
    ports:
      # It has no sign-in, so only your workers should be able to reach this address.
      - ${TEMPORAL_LISTEN:?set it in .env to this machine's private address}:7233:7233
    volumes:
      - temporal:/home/temporal
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }

  wakegate:
    build:
      args: { EXTRA: workers }
    environment:
      WAKEGATE_TEMPORAL: temporal:7233
      WAKEGATE_WORKER_KEY: ${WAKEGATE_WORKER_KEY:?set it in .env, from openssl rand -hex 32}

volumes:
  temporal:
