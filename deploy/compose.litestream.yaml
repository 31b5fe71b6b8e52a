# Adds a continuous copy of the database to compose.yaml. docs/how-to/litestream.md explains it.
# From this folder: docker compose -f compose.yaml -f compose.litestream.yaml up -d

x-litestream: &litestream
  image: docker.io/litestream/litestream:0.5.17
  user: "10001:10001" # the gateway's, since both write beside the database
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - home:/data
    - ./litestream.yml:/etc/litestream.yml:ro
  environment:
    WAKEGATE_HOME: /data
    LITESTREAM_URL: ${LITESTREAM_URL:?set it in .env, as in s3://bucket/wakegate}
    LITESTREAM_ACCESS_KEY_ID:
    LITESTREAM_SECRET_ACCESS_KEY:

services:
  # If this fails, nothing else starts, so an empty database never follows the real one's copy.
  restore:
    <<: *litestream
    command: restore -if-db-not-exists -if-replica-exists -integrity-check full /data/cron/state.db

  litestream:
    <<: *litestream
    command: replicate
    restart: unless-stopped
    stop_grace_period: 45s
    depends_on:
      restore: { condition: service_completed_successfully }

  # It stops before Litestream does, so that its last writes are copied.
  wakegate:
    depends_on:
      restore: { condition: service_completed_successfully }
      litestream: { condition: service_started }
