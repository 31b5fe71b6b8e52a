# From this folder: docker compose up -d && docker compose logs wakegate
# Settings go in a file named .env beside this one. docs/how-to/container.md explains them.
name: wakegate

services:
  wakegate:
    build:
      context: ..
      dockerfile: deploy/Containerfile
      target: ${WAKEGATE_TARGET:-slim} # or chromium, for pages that need JavaScript
    restart: unless-stopped
    stop_grace_period: 45s # live runs get 20 s
    ports:
      - 127.0.0.1:8790:8790
    volumes:
      - home:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    pids_limit: 4096
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }
    environment:
      TZ: ${TZ:-UTC}
      # Each of these is passed on if it is set.
      WAKEGATE_PROVIDER:
      WAKEGATE_PROVIDER_MODEL:
      WAKEGATE_PROVIDER_URL:
      WAKEGATE_PROVIDER_KEY:
      WAKEGATE_CHANNEL_URL:
      WAKEGATE_CHANNEL_KIND:
      WAKEGATE_CHANNEL_TOKEN:
      WAKEGATE_DELIVER:
      TELEGRAM_BOT_TOKEN:
      TELEGRAM_HOME_CHANNEL:
      WAKEGATE_PUBLIC_URL:
      WAKEGATE_BACKUP_SCHEDULE:
      WAKEGATE_BACKUP_FOLDER:
      WAKEGATE_BACKUP_KEEP:

volumes:
  home:
