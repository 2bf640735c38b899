FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/foldwise \
    && /opt/foldwise/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[boosters]"

FROM python:3.11-slim
# LightGBM's wheel needs the system's OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists/*
# A new volume takes this folder's owner.
RUN useradd --create-home --uid 10001 foldwise && install --directory --owner 10001 --mode 700 /data
COPY --from=build /opt/foldwise /opt/foldwise
ENV PATH=/opt/foldwise/bin:$PATH
ENV FOLDWISE_DATA_DIR=/data
USER foldwise
WORKDIR /home/foldwise
# The installation is read-only, so the compiled learners go to this user's cache.
RUN python -m foldwise_worker.engine.kernels.loading
VOLUME /data
EXPOSE 8000
CMD ["python", "-m", "foldwise.cli.container"]
