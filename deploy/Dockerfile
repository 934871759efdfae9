# One image for every role, on CPU and GPU. From the repository's root:
#   docker build --file deploy/Dockerfile --tag facefarm:0.2.0 .
# Blender has no Linux arm64 wheel. For a GPU, NVIDIA's container runtime mounts the driver, which is enough.
FROM --platform=linux/amd64 python:3.13-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0 && uv venv /opt/facefarm
ENV VIRTUAL_ENV=/opt/facefarm UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The dependencies are large and seldom change, so they get a layer of their own.
COPY pyproject.toml constraints.txt ./
RUN uv pip install --constraints constraints.txt --requirements pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM --platform=linux/amd64 python:3.13-slim-bookworm
COPY tools/install-system-libraries deploy/make_secrets.py /usr/local/bin/
# A new volume takes the owner of the folder that it is mounted on.
# Without its bootstrap file, Ray asks the cloud metadata addresses where it is running.
RUN install-system-libraries \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 farm && useradd --uid 10001 --gid farm --create-home farm \
    && install -d -o farm -g farm /home/farm/.cache /var/lib/facefarm \
        /secrets/database /secrets/store /secrets/ray /secrets/metrics /secrets/grafana \
    && echo '{}' > /home/farm/ray_bootstrap_config.yaml
COPY --from=build /opt/facefarm /opt/facefarm
ENV PATH=/opt/facefarm/bin:$PATH
ENV HOME=/home/farm
ENV FARM_HOME=/var/lib/facefarm
ENV RAY_USAGE_STATS_ENABLED=0
ENV RAY_USAGE_STATS_REPORT_URL=disabled:
ENV RAY_ENABLE_UV_RUN_RUNTIME_ENV=0
ENV RAY_worker_niceness=0
ENV RAY_AUTH_MODE=token
# OptiX is part of the driver's graphics libraries.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
# Compiling GPU kernels can take minutes. A volume on .cache keeps them.
ENV CUDA_CACHE_PATH=/home/farm/.cache/cuda
ENV CUDA_CACHE_MAXSIZE=4294967296
ENV OPTIX_CACHE_PATH=/home/farm/.cache/optix
USER 10001:10001
WORKDIR /home/farm
EXPOSE 8000
CMD ["farm", "serve", "--host", "0.0.0.0"]
