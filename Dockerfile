FROM python:3.12-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /app

COPY requirements.txt .
RUN pip install -r requirements.txt
COPY . .
# For the extras, as in --build-arg EXTRAS=mcp,otel
ARG EXTRAS=""
RUN pip install -c requirements-dev.txt ".${EXTRAS:+[$EXTRAS]}" && useradd --create-home --uid 10001 deskhand

USER deskhand
CMD ["deskhand", "worker"]
