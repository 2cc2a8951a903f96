# PostgreSQL for deepagent, reachable from this machine only:
#   docker compose up -d postgres
#   export DATABASE_URL="postgresql://chainagents:chainagents@127.0.0.1:5432/chainagents?sslmode=disable"
# deepagent itself, working on a folder of yours (see docs/installation.md):
#   WORKSPACE=~/project APP_USER=$(id -u):$(id -g) docker compose up -d app
services:
  app:
    profiles: [app] # so that it starts only when it is named
    build: .
    restart: unless-stopped
    user: ${APP_USER:-1000:1000}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    environment:
      DEEPAGENT_DATABASE_URL: ${APP_DATABASE_URL:-}
      # These are passed on when they are set.
      DEEPAGENT_MODEL_PROVIDER:
      DEEPAGENT_MODEL_BASE_URL:
      DEEPAGENT_MODEL_NAME:
      DEEPAGENT_MODEL_API_KEY:
      DEEPAGENT_API_TOKEN:
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - ${WORKSPACE:-.}:/workspace
      - app-data:/data

  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_DB: chainagents
      POSTGRES_USER: chainagents
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-chainagents}
    ports:
      - "127.0.0.1:5432:5432"
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD-SHELL", "pg_isready -U chainagents -d chainagents"]
      interval: 5s
      retries: 12

volumes:
  app-data:
  postgres-data:
