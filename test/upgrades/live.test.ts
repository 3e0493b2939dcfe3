// The real 0.1.0 hands its teardowns to this build. One test file, so that all share one upgrade.
import './live/blocked-steps.js';
import './live/wrongly-owned.js';
import './live/kept-volumes.js';
