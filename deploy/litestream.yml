# For Litestream 0.5, which fills in the variables. docs/how-to/litestream.md explains it.
snapshot:
  interval: 24h
  retention: 168h

dbs:
  - path: ${WAKEGATE_HOME}/cron/state.db
    replica:
      url: ${LITESTREAM_URL}
