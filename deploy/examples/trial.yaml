# Settings for a trial. They log the plan for each deletion in any namespace, and change nothing.
allNamespaces: true
observe: true
