# The build image needs Node, npm and a shell. The runtime image needs only `node` on its PATH.
ARG BUILD_IMAGE=""
ARG RUNTIME_IMAGE=""

# The defaults are stages, because Dependabot updates an image in a FROM line but not in an ARG.
# They are named after `:-` below, because Buildah 1.28 skips a stage that only the default of an ARG names.
FROM --platform=$BUILDPLATFORM node:24.21.0-bookworm-slim@sha256:d6aa754f16b3197301076f047b5def2f02ea1dbbc2ca920407d46d7ec7f87b20 AS pinned-build
FROM node:24.21.0-bookworm-slim@sha256:d6aa754f16b3197301076f047b5def2f02ea1dbbc2ca920407d46d7ec7f87b20 AS pinned-runtime

# The bundle is the same for every architecture. Only this stage runs commands, so no build needs emulation.
FROM --platform=$BUILDPLATFORM ${BUILD_IMAGE:-pinned-build} AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.ts scripts/bundled.ts scripts/
COPY src src
RUN npm run build

FROM ${RUNTIME_IMAGE:-pinned-runtime}
COPY --from=build /src/dist/restamp.js /app/restamp.mjs
COPY --from=build /src/dist/restamp.js.LEGAL.txt /src/dist/restamp.cdx.json /app/
COPY LICENSE /app/
USER 65532:65532
# glibc would keep freed memory in a pool for each thread, and in the gaps that network buffers leave.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=32768 MALLOC_TRIM_THRESHOLD_=131072
# Requests leave only short-lived garbage, so a small young generation saves memory. In a burst, V8 would also let the
# old one grow to four times what is live.
ENTRYPOINT ["node", "--max-semi-space-size=4", "--heap-growing-percent=30", "/app/restamp.mjs"]
