// Each real release hands its teardowns to this build. One test file, so that they share its upgrade.
import './live/blocked-steps.js';
import './live/running-steps.js';
import './live/living-clusters.js';
import './live/wrongly-owned.js';
import './live/kept-volumes.js';
