FROM debian:12-slim AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
WORKDIR /opt/geosluice

# The libraries come first, so that a change of source does not install them again.
COPY environment.yml ./
COPY scripts/lib/deps.sh scripts/lib/
RUN bash -ec 'source scripts/lib/deps.sh; need_libraries'

COPY . .
RUN scripts/build && cmake --install build --prefix /installed

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home geosluice \
    && install -d -o geosluice -g geosluice /data
COPY --from=build /installed /usr/local

USER geosluice
WORKDIR /data
ENTRYPOINT ["geosluice"]
CMD ["--help"]
