ARG BASE_IMAGE=node:26-bookworm-slim

FROM ${BASE_IMAGE} AS build
# The SQLite binding is compiled here when no prebuilt one fits.
RUN apt-get update && apt-get install -y --no-install-recommends python3 make g++
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts && npm rebuild better-sqlite3
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts \
  && cd node_modules/better-sqlite3 && rm -rf deps src && find build -type f ! -name better_sqlite3.node -delete

FROM ${BASE_IMAGE}
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/nexo-once
USER 65532:65532
ENV NEXO_ONCE_LISTEN=http://0.0.0.0:8080 NEXO_ONCE_ADMIN=0.0.0.0:9464
EXPOSE 8080 9464
ENTRYPOINT ["nexo-once"]
CMD ["serve"]
