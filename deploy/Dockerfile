# From the repository's root: docker build -f deploy/Dockerfile -t wideberth .
FROM python:3.14-slim AS build
COPY pyproject.toml constraints.txt README.md LICENSE NOTICE /source/
COPY src /source/src
RUN python -m venv /opt/wideberth \
    && /opt/wideberth/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.14-slim
COPY --from=build /opt/wideberth /opt/wideberth
RUN useradd --uid 1000 --groups video wideberth && install -d -o wideberth -m 700 /site
ENV PATH=/opt/wideberth/bin:$PATH PYTHONUNBUFFERED=1
USER wideberth
WORKDIR /site
VOLUME /site
EXPOSE 8470
ENTRYPOINT ["wideberth"]
# A published port does not arrive on loopback, so the console speaks https. The log gives the first link to it.
CMD ["serve", "--host", "0.0.0.0", "--data", "data"]
