ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# pip and the build backend stay in an environment of their own, which is left behind.
RUN python3 -m venv /opt/build && python3 -m venv --without-pip /opt/podfit
COPY requirements.txt requirements-build.txt /src/
RUN /opt/build/bin/pip install --no-cache-dir --only-binary :all: -r /src/requirements-build.txt \
    && /opt/build/bin/pip --python /opt/podfit/bin/python install --no-cache-dir \
        --only-binary :all: -r /src/requirements.txt
COPY pyproject.toml README.md LICENSE tools/slim_environment.py /src/
COPY webhook /src/webhook
RUN /opt/build/bin/pip wheel --no-cache-dir --no-deps --no-build-isolation \
        --check-build-dependencies --wheel-dir /src/dist /src \
    && /opt/build/bin/pip --python /opt/podfit/bin/python install --no-deps /src/dist/*.whl \
    && python3 /src/slim_environment.py /opt/podfit

FROM ${BASE}
COPY --from=build /opt/podfit /opt/podfit
ENV PATH=/opt/podfit/bin:$PATH
# The base has no bytecode for the standard library, and a read-only root cannot gain any. The help
# imports every command, which compiles what they use, and nearly halves the time of a start.
RUN podfit --help > /dev/null
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 10250
ENTRYPOINT ["podfit"]
CMD ["--help"]
