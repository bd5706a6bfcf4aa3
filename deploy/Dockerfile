# From the root of a checkout: docker build --file deploy/Dockerfile --tag sluicebox .

FROM rust:1.95-trixie AS build
RUN apt-get update && apt-get install --yes --no-install-recommends libsasl2-dev libssl-dev nodejs npm
WORKDIR /source
COPY . .
RUN cargo install --locked --path host --root /installed && strip /installed/bin/sluicebox

FROM debian:trixie-slim
# pip and npm fetch the interpreters, for scripts that are written in the console.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates libsasl2-2 libssl3t64 npm python3-pip \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --create-home sluicebox \
  && install --directory --owner sluicebox --mode 700 /data
COPY --from=build /installed/bin/sluicebox /usr/local/bin/
USER sluicebox
ENV SLUICEBOX_DATA=/data
VOLUME /data
EXPOSE 7480 7688
ENTRYPOINT ["sluicebox"]
# It refuses to start until you add --tls-cert and --tls-key, or --allow-plaintext.
CMD ["serve", "--http=0.0.0.0:7480", "--bolt=0.0.0.0:7688"]
