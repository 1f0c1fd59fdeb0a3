services:
  prefixwatch:
    build: .
    image: prefixwatch
    pull_policy: build
    restart: unless-stopped
    stop_grace_period: 60s
    ports:
      # Drop the address to take records from other machines.
      - "127.0.0.1:8640:8640"
    environment:
      # Each is passed on from your shell or .env, if it is set there.
      - PREFIXWATCH_ADMIN_TOKEN
      - PREFIXWATCH_HASH_KEY
      - PREFIXWATCH_PUBLIC_URL
      - PREFIXWATCH_RETENTION
      - PREFIXWATCH_SLACK_URL
    volumes:
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]

volumes:
  data:
