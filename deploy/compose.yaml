# Central on PostgreSQL, and one sidecar. The password stands in a URL, so make it of letters and digits.
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16)    # keep it: the database is made with it
#   docker compose -f deploy/compose.yaml up --build
name: hardwon

x-database: &database
  HARDWON_DB: postgresql://hardwon:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/hardwon

services:
  postgres:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: hardwon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hardwon]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # Its log shows the first admin token, once.
  central:
    image: hardwon:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment: *database
    ports: ["127.0.0.1:8765:8765"]
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 30s
    restart: unless-stopped

  # Makes the write token with which the sidecar calls central.
  enrol:
    image: hardwon:0.1.0
    pull_policy: never
    entrypoint: [sh, -c]
    command: ["umask 077; test -s central-token || hardwon tokens create --name sidecar > central-token"]
    environment: *database
    volumes: [sidecar:/data]
    depends_on:
      central: {condition: service_healthy}

  # Agents call this one. Its log shows its own first token.
  sidecar:
    image: hardwon:0.1.0
    pull_policy: never
    entrypoint: [sh, -c]
    command: ["HARDWON_CENTRAL_TOKEN=$$(cat central-token) exec hardwon serve"]
    environment:
      HARDWON_CENTRAL_URL: http://central:8765
    volumes: [sidecar:/data]
    ports: ["127.0.0.1:8766:8765"]
    depends_on:
      enrol: {condition: service_completed_successfully}
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  postgres:
  sidecar:
