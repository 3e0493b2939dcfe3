# The docs of this release offer what those of 0.6.0 do.
{}
