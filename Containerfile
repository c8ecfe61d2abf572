FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p profiler-api -p profiler-cli -p profiler-client

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/profiler /source/target/release/profiler-api \
    /source/target/release/profiler-client /usr/local/bin/
# NVIDIA's container runtime brings the OpenCL driver, but no loader and no file that names the driver.
RUN apt-get update && apt-get install -y --no-install-recommends ocl-icd-libopencl1 \
    && rm -rf /var/lib/apt/lists/* \
    && mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
RUN install -d -o 65532 -g 65532 /data
USER 65532:65532
ENV PROFILER_DATA_DIR=/data PROFILER_LISTEN=0.0.0.0:8080
EXPOSE 8080
CMD ["profiler-api", "serve"]
