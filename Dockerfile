FROM python:3.11-slim

WORKDIR /app
# The pinned packages alone first, so that a change to the code does not install them again.
COPY requirements.txt .
RUN grep -v '^-e' requirements.txt > /tmp/pins.txt && pip install --no-cache-dir -r /tmp/pins.txt
COPY . .
RUN pip install --no-cache-dir --no-deps -e . \
    && useradd --create-home ctxsweep && install -d -o ctxsweep /data

USER ctxsweep
ENV CTXSWEEP_DB=/data/results.duckdb
VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health')"]
CMD ["ctxsweep", "dashboard", "--host", "0.0.0.0", "--port", "8501", "--no-browser"]
