version: v2
modules:
  - path: proto
    excludes:
      - proto/internal
lint:
  use:
    - STANDARD
    - COMMENTS
  # RememberTable answers as PredictTable does, and LabelTable as LearnTable, so that a client reads
  # both in one way.
  ignore_only:
    RPC_REQUEST_RESPONSE_UNIQUE:
      - proto/sdm/v1/table_service.proto
    RPC_RESPONSE_STANDARD_NAME:
      - proto/sdm/v1/table_service.proto
