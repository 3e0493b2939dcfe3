# The docs of this release offer what those of 0.1.0 do. Its workflows also need this one.
./workflows:
  values: { teardownBlocked: function }
