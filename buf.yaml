version: v2
modules:
  - path: proto
    excludes:
      - proto/internal
lint:
  use:
    - STANDARD
    - COMMENTS
