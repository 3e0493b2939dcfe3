annotations:
  capo-teardown.io/undo-window: 1h

document:
  resources: [{ outcome: string }]
atTheEnd:
  deletedObjects: [string]
  deletion: { at: string, cascade: string }
  resources: [{ deleteSentAt: string }]
orphans:
  resources: [{ kind: string, id: string }]

metrics:
  undo_window_seconds: []
  temporal_up: [server]
