# From the repository's root: docker build -f ops/deploy/Dockerfile -t minutebook .
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
RUN pip install --no-cache-dir uv==0.13.15 && uv venv /opt/minutebook
ENV VIRTUAL_ENV=/opt/minutebook UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# As constraints, the lock pins every version and leaves out the development tools.
COPY pyproject.toml requirements.lock ./
RUN uv pip install --requirements pyproject.toml --extra all --constraints requirements.lock
COPY . .
RUN uv pip install --no-deps .

FROM ${BASE}
# The client is for `backup` and `restore`. Its major version is that of compose.yaml's server.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/minutebook minutebook \
    && install -d -m 700 -o minutebook -g minutebook \
        /var/lib/minutebook /var/lib/minutebook/erasures /var/lib/minutebook-sealing \
        /var/cache/minutebook
COPY --from=build /opt/minutebook /opt/minutebook
ENV PATH=/opt/minutebook/bin:$PATH \
    MINUTEBOOK_HOME=/var/lib/minutebook \
    XDG_CACHE_HOME=/var/cache/minutebook
USER 10001:10001
WORKDIR /var/lib/minutebook
EXPOSE 8420
ENTRYPOINT ["minutebook"]
CMD ["serve", "--host", "0.0.0.0"]
