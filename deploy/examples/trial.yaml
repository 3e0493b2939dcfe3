# Values for a trial, for `helm -f` or `capo-teardown --config`. It logs the plan for each deletion in
# any namespace, and changes nothing.
settings:
  allNamespaces: true
  observe: true
