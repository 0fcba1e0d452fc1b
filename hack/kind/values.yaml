# The chart's values in `make kind-up`.
image:
  pullPolicy: Never
nodeSelector:
  pool: infra
