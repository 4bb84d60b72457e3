FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN GOARCH=$TARGETARCH make install PREFIX=/out

FROM node:24-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git tini tzdata \
    && rm -rf /var/lib/apt/lists/*
# The npm package of any agent in docs/agents.md.
ARG AGENT=@qwen-code/qwen-code@0.24.4
RUN npm install --global "$AGENT" && npm cache clean --force
COPY --from=build /out/bin/ /usr/local/bin/

# Settings, stores, the agent's login and history, and the workspaces are all in /data.
RUN install -d -o 1000 -g 1000 /data /data/workspace
ENV HOME=/data
USER 1000:1000
VOLUME /data
WORKDIR /data/workspace
EXPOSE 4170
# tini reaps what agents leave behind, and passes SIGTERM to serve alone.
ENTRYPOINT ["tini", "--", "serve"]
CMD ["--hostname=0.0.0.0", "--trust", "--channel=all"]
