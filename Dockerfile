# Any Debian 12 image will do.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY deploy/install-packages.sh deploy/
RUN deploy/install-packages.sh build
COPY . .
RUN cmake --preset release -DSDM_BUILD_TESTS=OFF \
 && cmake --build build --parallel "$(nproc)" --target package

FROM ${BASE_IMAGE}
# The package names the shared libraries that the programs need on this release of Debian.
COPY --from=build /src/build/sdm_*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates /tmp/sdm_*.deb \
 && apt-get clean \
 && rm -rf /tmp/sdm_*.deb /var/lib/apt/lists/* \
 && groupadd --gid 10001 sdm \
 && useradd --uid 10001 --gid sdm --no-create-home --home-dir /data sdm \
 && install -d -o sdm -g sdm -m 700 /data
USER 10001:10001
# Off loopback the server needs a token. It generates one into /data/token if none is given.
ENV SDM_DATA_DIR=/data SDM_LISTEN=0.0.0.0:50051
VOLUME /data
EXPOSE 50051
# The client finds the server by SDM_LISTEN.
HEALTHCHECK --interval=10s --start-period=60s CMD ["sdm", "health"]
CMD ["sdm-server"]
