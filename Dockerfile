FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/pricetree && /opt/pricetree/bin/pip install --no-cache-dir ".[dask]"

FROM python:3.13-slim
COPY --from=build /opt/pricetree /opt/pricetree
RUN useradd --create-home --uid 10001 pricetree && install -d -o pricetree /data /var/cache/pricetree
# By number, since Kubernetes' runAsNonRoot cannot verify a name.
USER 10001
WORKDIR /home/pricetree
ENV PATH=/opt/pricetree/bin:$PATH NUMBA_CACHE_DIR=/var/cache/pricetree
# Training once compiles the kernels into the image. Numba compiles again on another kind of processor.
RUN PRICETREE_DATABASE_URL=sqlite:////tmp/warm.db pricetree demo --no-serve && rm /tmp/warm.db
ENV PRICETREE_DATABASE_URL=sqlite:////data/registry.db
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["pricetree"]
CMD ["serve", "--host", "0.0.0.0"]
