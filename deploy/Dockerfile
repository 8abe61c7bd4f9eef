# From the repository's root: docker build --file deploy/Dockerfile --tag issuelens .
FROM python:3.13-slim AS base
ENV PATH=/opt/issuelens/bin:$PATH \
    COPILOT_CLI_EXTRACT_DIR=/opt/issuelens/copilot

FROM base AS build
WORKDIR /source
COPY . .
# Bytecode is compiled here and below: the service cannot write any, so each start would pay in time and memory.
RUN python -m venv /opt/issuelens \
    && /opt/issuelens/bin/pip install --no-cache-dir --compile --constraint constraints.txt '.[azure-monitor]'
# The SDK checks the download's SHA-256, and unpacks it into a folder that only its owner can read.
RUN /opt/issuelens/bin/python -m copilot download-runtime \
    && chmod -R a+rX /opt/issuelens/copilot

FROM base AS runtime
RUN python -m compileall -q -x '/(test|site-packages)/' /usr/local/lib/python3.13
COPY --from=build /opt/issuelens /opt/issuelens
ENV COPILOT_SKIP_CLI_DOWNLOAD=1 \
    PORT=8088
EXPOSE 8088
ENTRYPOINT ["issuelens"]
CMD ["serve", "--host", "0.0.0.0"]

# `--target foundry`. Foundry gives each session a virtual machine and keeps only the $HOME that it mounts there,
# so the state stays in its default place, under a user who can write to that mount.
FROM runtime AS foundry

FROM runtime AS server
RUN useradd --uid 10001 --user-group --create-home issuelens \
    && install --directory --owner issuelens --group issuelens --mode 700 /var/lib/issuelens
ENV ISSUELENS_HOME=/var/lib/issuelens
USER 10001:10001
VOLUME /var/lib/issuelens
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ['PORT']); c.request('GET', '/readiness'); assert c.getresponse().status == 200"]
