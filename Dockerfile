# Any Debian-based image with Node, its headers and npm under /usr/local.
ARG BASE_IMAGE=node:26-bookworm-slim

FROM ${BASE_IMAGE} AS build
RUN apt-get update -qq \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3 make g++ >/dev/null
WORKDIR /app
COPY package.json package-lock.json ./
# The SQLite binding is compiled, so that the image holds nothing that the lock file does not pin.
RUN npm ci --ignore-scripts --no-audit --no-fund \
  && cd node_modules/better-sqlite3 && npm run build-release -- --nodedir=/usr/local --jobs=max
COPY tsconfig.json ./
COPY src src
# TypeScript is also an optional peer of valibot, so omitting only the development dependencies would keep it.
RUN npm run build && npm prune --omit=dev --omit=optional --ignore-scripts --no-audit --no-fund \
  && cd node_modules/better-sqlite3 && rm -rf deps src && find build ! -type d ! -path build/Release/better_sqlite3.node -delete

FROM ${BASE_IMAGE}
WORKDIR /app
COPY package.json LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY src/console/assets src/console/assets
# A new Docker volume takes its owner from the folder that it is mounted on.
RUN ln -s /app/dist/cli/main.js /usr/local/bin/nexo-once \
  && groupadd --gid 65532 nexo-once \
  && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /nonexistent --shell /usr/sbin/nologin nexo-once \
  && install -d -o 65532 -g 65532 -m 0700 /var/lib/nexo-once
USER 65532:65532
# With no default data folder or store key, the proxy cannot start on storage that dies with the container.
ENV NEXO_ONCE_DEFAULT_EXPLICIT_STORAGE=true
# As defaults, these give way to a settings file.
ENV NEXO_ONCE_DEFAULT_LISTEN=http://0.0.0.0:8080 NEXO_ONCE_DEFAULT_ADMIN=0.0.0.0:9464
# Left to itself, Node sizes this part of its heap by the memory limit: too small to be fast, or too large to fit.
ENV NODE_OPTIONS=--max-semi-space-size=8
# With a pool for each thread, the C library holds some 30 MiB more in a storm.
ENV MALLOC_ARENA_MAX=1
EXPOSE 8080 9464
ENTRYPOINT ["nexo-once"]
CMD ["serve"]
