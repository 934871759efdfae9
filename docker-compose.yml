# A whole farm on one machine: `docker compose up`. See docs/deployment.md.
name: facefarm

x-facefarm: &facefarm
  image: facefarm:local
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-store-settings: &store-settings
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_SHARED_CREDENTIALS_FILE: /secrets/store/credentials

x-farm-settings: &farm-settings
  <<: *store-settings
  FARM_DATABASE_URL: postgresql://farm@postgres:5432/farm
  PGPASSFILE: /secrets/database/pgpass
  FARM_STORE_URL: s3://facefarm/datasets
  FARM_RATES: ${FARM_RATES:-}

x-healthcheck: &healthcheck
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 90s

# Workers write to the store themselves, and never see the database's password.
x-worker: &worker
  <<: *facefarm
  environment:
    <<: *store-settings
    RAY_AUTH_TOKEN_PATH: /secrets/ray/token
  volumes:
    - store-secret:/secrets/store:ro
    - ray-secret:/secrets/ray:ro
    - kernel-cache:/home/farm/.cache
  depends_on:
    ray-head: {condition: service_healthy}
  shm_size: 256m
  stop_grace_period: 45s
  healthcheck: &raylet-healthcheck
    <<: *healthcheck
    test: [CMD, bash, -c, ": </dev/tcp/$$HOSTNAME/8077"]

services:
  # Builds the image that the other roles use, and draws every password at the first start.
  secrets:
    <<: *facefarm
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    restart: "no"
    network_mode: none
    command: [make_secrets.py, /secrets]
    volumes:
      - database-secret:/secrets/database
      - store-secret:/secrets/store
      - ray-secret:/secrets/ray
      - metrics-secret:/secrets/metrics
      - grafana-secret:/secrets/grafana

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: farm
      POSTGRES_DB: farm
      POSTGRES_PASSWORD_FILE: /secrets/database/password
    volumes:
      - database-secret:/secrets/database:ro
      - database:/var/lib/postgresql/data
    depends_on: &after-secrets
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *healthcheck
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --port=5432, --username=farm]

  # Only the S3 port asks for credentials, so the other parts listen inside the container alone.
  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1
      -master.port=9333 -master.peers=none -master.telemetry=false -master.electionTimeout=1s
      -master.volumeSizeLimitMB=1024 -volume.port=8080 -volume.max=10000 -volume.preStopSeconds=0
      -filer.port=8888
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0 -s3.config=/secrets/store/identities.json
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    volumes:
      - store-secret:/secrets/store:ro
      - datasets:/data
    depends_on: *after-secrets
    stop_grace_period: 45s
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  migrate:
    <<: *facefarm
    restart: "no"
    command: [farm, migrate]
    environment: *farm-settings
    volumes:
      - database-secret:/secrets/database:ro
      - store-secret:/secrets/store:ro
    depends_on:
      postgres: {condition: service_healthy}
      seaweedfs: {condition: service_healthy}

  api:
    <<: *facefarm
    command:
      - sh
      - -c
      - >-
        FARM_METRICS_TOKEN=$$(cat /secrets/metrics/token)
        exec farm serve --host 0.0.0.0 --port 8000 --no-dispatcher
    environment:
      <<: *farm-settings
      FARM_TOKEN: ${FARM_TOKEN:-} # If empty, one is drawn and kept in /var/lib/facefarm/token.
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    volumes:
      - database-secret:/secrets/database:ro
      - store-secret:/secrets/store:ro
      - metrics-secret:/secrets/metrics:ro
      - api-home:/var/lib/facefarm
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]

  ray-head:
    <<: *facefarm
    command: >-
      ray start --block --head --port=6379 --num-cpus=0 --num-gpus=0 --include-dashboard=false
      --object-store-memory=104857600
    environment:
      RAY_AUTH_TOKEN_PATH: /secrets/ray/token
      RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S: "0"
    volumes: ["ray-secret:/secrets/ray:ro"]
    depends_on: *after-secrets
    shm_size: 256m
    healthcheck:
      <<: *healthcheck
      test: [CMD, bash, -c, ": </dev/tcp/$$HOSTNAME/6379"]

  # Ray wants whoever drives it to run on one of its nodes, so this joins as a node with no cores to give.
  dispatcher:
    <<: *facefarm
    command:
      - sh
      - -c
      - >-
        ray start --address=ray-head:6379 --num-cpus=0 --num-gpus=0 --node-manager-port=8077
        --object-store-memory=104857600 && exec farm dispatcher
    environment:
      <<: *farm-settings
      FARM_RAY_ADDRESS: ray-head:6379
      FARM_WORKERS_PER_GPU: ${FARM_WORKERS_PER_GPU:-}
      RAY_AUTH_TOKEN_PATH: /secrets/ray/token
    volumes:
      - database-secret:/secrets/database:ro
      - store-secret:/secrets/store:ro
      - ray-secret:/secrets/ray:ro
    depends_on:
      migrate: {condition: service_completed_successfully}
      ray-head: {condition: service_healthy}
    shm_size: 256m
    stop_grace_period: 45s
    healthcheck: *raylet-healthcheck

  worker:
    <<: *worker
    command: >-
      ray start --block --address=ray-head:6379 --num-cpus=${WORKER_CPUS:-2} --num-gpus=0
      --node-manager-port=8077 --object-store-memory=104857600

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: ray start --block --address=ray-head:6379 --node-manager-port=8077 --object-store-memory=104857600
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, compute, utility, graphics]}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - metrics-secret:/secrets/metrics:ro
      - metrics:/prometheus
    depends_on: *after-secrets
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/facefarm.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secret:/secrets/grafana:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  database:
  datasets:
  api-home:
  kernel-cache:
  metrics:
  grafana:
  database-secret:
  store-secret:
  ray-secret:
  metrics-secret:
  grafana-secret:
