FROM python:3.12-slim AS build
# `cluster` adds the ClickHouse and PostgreSQL drivers.
ARG EXTRAS=server
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY prefixwatch prefixwatch
RUN python -m venv /opt/prefixwatch && /opt/prefixwatch/bin/pip install --no-cache-dir ".[$EXTRAS]"

FROM python:3.12-slim
COPY --from=build /opt/prefixwatch /opt/prefixwatch
RUN useradd --uid 10001 --no-create-home prefixwatch && install -d -o prefixwatch -m 700 /data
# A folder inside the volume, since the volume's root may belong to another user.
ENV PATH=/opt/prefixwatch/bin:$PATH PREFIXWATCH_DATA=/data/prefixwatch HOME=/tmp
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8640
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8640/healthz')"]
ENTRYPOINT ["prefixwatch"]
CMD ["serve", "--host", "0.0.0.0"]
