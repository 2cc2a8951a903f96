# PostgreSQL for deepagent, reachable from this machine only:
#   docker compose up -d postgres
#   export DATABASE_URL="postgresql://chainagents:chainagents@127.0.0.1:5432/chainagents?sslmode=disable"
services:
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
  postgres-data:
