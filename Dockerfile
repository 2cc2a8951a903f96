FROM golang:1.27-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X deepagent/internal/cli.release=$VERSION" -o /out/deepagent . \
    && bash .ci/notices /out/NOTICES.txt

# The agent's commands run in this image, so build on it to add your project's tools.
FROM debian:trixie-slim
# Anyone may write to the last two folders, so that the container can run as the workspace's owner.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git poppler-utils tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --no-create-home agent \
    && install -d -o agent -g agent /workspace \
    && install -d -m 1777 /data /home/agent
COPY --from=build /out/deepagent /usr/local/bin/
COPY --from=build /src/LICENSE /out/NOTICES.txt /usr/share/doc/deepagent/
USER 1000:1000
ENV HOME=/home/agent XDG_DATA_HOME=/data
WORKDIR /workspace
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8000/health"]
# tini collects the processes that commands leave behind.
ENTRYPOINT ["tini", "--", "deepagent"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
