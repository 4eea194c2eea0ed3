# From the project's root: docker build -f deploy/Dockerfile -t hardwon:0.1.0 .
FROM python:3.13-slim AS build
ENV HF_HOME=/opt/models
WORKDIR /source
COPY pyproject.toml README.md ./
COPY src src
RUN python -m venv /opt/hardwon \
    && /opt/hardwon/bin/pip install --no-cache-dir ".[server,postgres]" \
    && /opt/hardwon/bin/hardwon download-model \
    && chmod -R a+rX /opt/models

FROM python:3.13-slim
COPY --from=build /opt/hardwon /opt/hardwon
COPY --from=build /opt/models /opt/models
RUN useradd --uid 10001 --no-create-home hardwon && install -d -o hardwon /data
ENV PATH=/opt/hardwon/bin:$PATH \
    HF_HOME=/opt/models \
    HARDWON_DB=/data/hardwon.db \
    HARDWON_SERVER_HOST=0.0.0.0
USER 10001
WORKDIR /data
EXPOSE 8765
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["hardwon"]
CMD ["serve"]
