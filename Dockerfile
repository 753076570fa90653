FROM python:3.13-slim AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/parley UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir "uv>=0.13,<0.14"
WORKDIR /src

# Dependencies first, so that a change to the code reuses this layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra cluster --no-install-project
COPY . ./
RUN uv sync --frozen --no-dev --extra cluster --no-editable

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home parley && install -d -o parley -g parley /data
COPY --from=build /opt/parley /opt/parley
ENV PATH=/opt/parley/bin:$PATH PYTHONUNBUFFERED=1
# By number, so that an orchestrator can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["parley-relay"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
