# Settings for a first look: log the plan for each deletion in any namespace, and write nothing.
allNamespaces: true
observe: true
