FROM python:3.12-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# The user owns /app, because the desk keeps its own data in /app/.deskhand and commands write to the project.
RUN useradd --create-home --uid 10001 deskhand && install -d -o deskhand -g deskhand /app
WORKDIR /app

COPY --chown=deskhand:deskhand requirements.txt .
RUN pip install -r requirements.txt
COPY --chown=deskhand:deskhand . .
# For the extras, as in --build-arg EXTRAS=mcp,otel
ARG EXTRAS=""
RUN pip install -c requirements-dev.txt ".${EXTRAS:+[$EXTRAS]}"

USER deskhand
CMD ["deskhand", "worker"]
