# From the root of a checkout: docker build --file deploy/Dockerfile --tag sluicebox .

FROM node:26-trixie-slim AS node

FROM rust:1.100-trixie AS build
RUN apt-get update && apt-get install --yes --no-install-recommends libsasl2-dev libssl-dev
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo install --locked --path host --root /installed && strip /installed/bin/sluicebox

FROM python:3.15-slim-trixie
# pip and npm fetch the interpreters, for scripts that are written in the console.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates libatomic1 libsasl2-2 libssl3t64 libstdc++6 \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --create-home sluicebox \
  && install --directory --owner sluicebox --mode 700 /data
COPY --from=node /usr/local /usr/local
COPY --from=build /installed/bin/sluicebox /usr/local/bin/
USER sluicebox
ENV SLUICEBOX_DATA=/data
VOLUME /data
EXPOSE 7480 7688
ENTRYPOINT ["sluicebox"]
# It refuses to start until you add --tls-cert and --tls-key, or --allow-plaintext.
CMD ["serve", "--http=0.0.0.0:7480", "--bolt=0.0.0.0:7688"]
