# By entry point. A value has the type that `typeof` gives it.
.:
  values: { startTeardown: function, workflowIdOf: function }
  types: [StartOptions, FinalState, Target, TeardownInput, TeardownResult]
./workflows:
  values: { teardownCluster: function, teardownMachine: function, wake: object }
  types: [TeardownInput, TeardownResult]
