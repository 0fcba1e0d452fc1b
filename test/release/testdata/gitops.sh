before() { adopt; }

after() {
  kubectl apply --server-side --force-conflicts --dry-run=server -f bulkhead.yaml | grep mutatingadmissionpolicy
  grep prometheus plan.md
  grep -q '<html' report.html
}
