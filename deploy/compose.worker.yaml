# A worker, for a machine of its own. docs/how-to/workers.md explains it.
# From this folder: docker compose -f compose.worker.yaml up -d --build
name: wakegate-worker

services:
  worker:
    build:
      context: ..
      dockerfile: deploy/Containerfile
      target: ${WAKEGATE_TARGET:-slim} # or chromium, for pages that need JavaScript
      args: { EXTRA: workers }
    command: ["worker", "run", "${WAKEGATE_POOL:?set it in .env to the pool's name}"]
    hostname: ${WAKEGATE_WORKER_NAME:-}
    restart: unless-stopped
    stop_grace_period: 45s # its tasks get 20 s
    healthcheck:
      disable: true # the image's asks for a gateway
    volumes:
      - home:/data # its scripts/ and .env
      # - /var/log:/var/log:ro
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    pids_limit: 4096
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }
    environment:
      TZ: ${TZ:-UTC}
      WAKEGATE_TEMPORAL: ${WAKEGATE_TEMPORAL:?set it in .env to the server's HOST:PORT}
      WAKEGATE_WORKER_KEY: ${WAKEGATE_WORKER_KEY:?set it in .env to the gateway's}
      TEMPORAL_API_KEY:

volumes:
  home:
