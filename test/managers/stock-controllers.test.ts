// The product beside the real Cluster API and CAPO. One test file, so that all share one start-up.
import './scenarios/healthy.js';
import './scenarios/deletion-order.js';
import './scenarios/leftovers.js';
import './scenarios/third-parties.js';
import './scenarios/interruptions.js';
