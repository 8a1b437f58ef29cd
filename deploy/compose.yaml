# docker compose -f deploy/compose.yaml up -d
# docker compose -f deploy/compose.yaml exec sdm cat /data/token
name: sdm

services:
  sdm:
    build: ..
    image: sdm
    ports:
      - "127.0.0.1:50051:50051"
    volumes:
      - data:/data
    restart: unless-stopped
    # Time for the last snapshots. Without it nothing is lost, but the next start is slower.
    stop_grace_period: 2m
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
