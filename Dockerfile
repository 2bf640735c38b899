FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/foldwise \
    && /opt/foldwise/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 foldwise
COPY --from=build /opt/foldwise /opt/foldwise
ENV PATH=/opt/foldwise/bin:$PATH
USER foldwise
WORKDIR /home/foldwise
# The installation is read-only, so the compiled learners go to this user's cache.
RUN python -m foldwise_worker.engine.kernels.loading
EXPOSE 8000
CMD ["foldwise", "serve", "--host", "0.0.0.0"]
