# From the repository's root:
#   docker build -f deploy/Dockerfile -t tiara:0.1.0 .
#   docker build -f deploy/Dockerfile -t tiara:0.1.0-gpu --target gpu .
# With --build-arg SIGLIP=false an image is 815 MB smaller, and cannot search by words.
ARG ONNX_RUNTIME=1.32.0

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p tiara

FROM python:3.12-slim-bookworm AS assemble
ARG ONNX_RUNTIME
ARG SIGLIP=true
RUN pip install --no-deps --target /wheel onnxruntime==$ONNX_RUNTIME
COPY --from=build /source/target/release/tiara /source/tiara
COPY deploy/assemble /source/deploy/
COPY examples/clipart.zip /source/examples/
RUN /source/deploy/assemble /source/tiara /wheel/onnxruntime/capi/libonnxruntime.so.$ONNX_RUNTIME /files \
    $([ "$SIGLIP" = false ] || echo --all)

FROM scratch AS files
COPY --from=assemble /files /

# The wheel's extras bring the CUDA and cuDNN that it was built for. The node brings the driver.
FROM python:3.12-slim-bookworm AS cuda
ARG ONNX_RUNTIME
RUN pip install --target /wheel "onnxruntime-gpu[cuda,cudnn]==$ONNX_RUNTIME" \
    && mkdir /libraries \
    && find /wheel/nvidia /wheel/onnxruntime/capi -name 'lib*.so*' -exec mv -t /libraries {} + \
    && mv /libraries/libonnxruntime.so.$ONNX_RUNTIME /libraries/libonnxruntime.so

FROM debian:bookworm-slim AS gpu
COPY --from=files /usr/bin/tiara /usr/bin/
COPY --from=files /etc/ssl /etc/ssl
COPY --from=files /opt/tiara/models /opt/tiara/models
COPY --from=cuda /libraries /opt/tiara/lib
ENV TIARA_HOME=/tmp/tiara TIARA_MODELS__FOLDER=/opt/tiara/models ORT_DYLIB_PATH=/opt/tiara/lib/libonnxruntime.so \
    LD_LIBRARY_PATH=/opt/tiara/lib:/usr/local/nvidia/lib64 NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 65532:65532
EXPOSE 7700
ENTRYPOINT ["tiara"]
CMD ["serve", "--role", "scorer", "--device", "cuda", "--listen", "0.0.0.0:7700"]

FROM scratch AS cpu
COPY --from=files / /
ENV PATH=/usr/bin:/bin TIARA_HOME=/tmp/tiara TIARA_MODELS__FOLDER=/opt/tiara/models \
    ORT_DYLIB_PATH=/opt/tiara/lib/libonnxruntime.so
USER 65532:65532
EXPOSE 7700
ENTRYPOINT ["tiara"]
CMD ["serve", "--listen", "0.0.0.0:7700"]
