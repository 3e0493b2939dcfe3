undoWindow: { accepts: [15m, 0s], refuses: soon, default: 15m }
undoMinAge: { accepts: [1d, 0s], refuses: soon, default: 1d }
massDeletion: { accepts: [5, 'off'], refuses: many, default: '5' }
serviceFloatingIps: { accepts: [reclaim] }
