# The whole fleet on one machine, at http://127.0.0.1:7700. Keep the three secrets in deploy/.env:
#   for name in TIARA_ADMIN_TOKEN TIARA_WORKER_TOKEN REDIS_PASSWORD; do echo "$name=$(openssl rand -hex 24)"; done > deploy/.env
#   docker compose -f deploy/compose.yaml up --build
name: tiara

x-tiara: &tiara
  image: tiara:0.1.0
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s
  environment: &worker-settings
    TIARA_WORKER_TOKEN: ${TIARA_WORKER_TOKEN:?see the top of compose.yaml}

x-redis: &redis
  image: redis:8-alpine
  networks: [inside]
  restart: unless-stopped
  environment:
    REDISCLI_AUTH: ${REDIS_PASSWORD:?see the top of compose.yaml}
  healthcheck:
    test: redis-cli ping | grep -q PONG
    interval: 2s
    retries: 60

services:
  coordinator:
    <<: *tiara
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      # SIGLIP=false in deploy/.env leaves out the model for prompts, which is 815 MB.
      args: { SIGLIP: "${SIGLIP:-true}" }
    command: serve --role coordinator --listen 0.0.0.0:7700
    ports: ["127.0.0.1:7700:7700"]
    networks: [inside, default]
    depends_on:
      store: { condition: service_healthy }
    environment:
      <<: *worker-settings
      TIARA_ADMIN_TOKEN: ${TIARA_ADMIN_TOKEN:?see the top of compose.yaml}
      TIARA_STORE__URL: redis://:${REDIS_PASSWORD}@store:6379
      TIARA_CACHE__URL: redis://:${REDIS_PASSWORD}@cache:6379
      TIARA_WORKERS__ORACLES: http://oracle:7700
      TIARA_WORKERS__SCORERS: http://scorer:7700
      TIARA_TLS__INSECURE: "true"
      TIARA_SOURCES__CLIPART__PATH: /opt/tiara/clipart.zip
      TIARA_SOURCES__FLICKR__API_KEY: ${FLICKR_API_KEY:-}
      TIARA_CONTACT: ${TIARA_CONTACT:-}

  oracle:
    <<: *tiara
    pull_policy: never
    command: serve --role oracle --listen 0.0.0.0:7700
    networks: [inside, default]
    deploy: { replicas: 2 }

  scorer:
    <<: *tiara
    pull_policy: never
    command: serve --role scorer --listen 0.0.0.0:7700
    networks: [inside]
    deploy: { replicas: 2 }

  store:
    <<: *redis
    command: ["--requirepass", "${REDIS_PASSWORD}", "--appendonly", "yes", "--maxmemory-policy", "noeviction"]
    volumes: ["store:/data"]

  cache:
    <<: *redis
    command: ["--requirepass", "${REDIS_PASSWORD}", "--save", "", "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"]

networks:
  inside: { internal: true }

volumes:
  store:
